version: 1
about: A short chat, while the model takes 15 s for each of the engine's own requests.
steps:
  - summariser: slow
  - turn: { times: 5 }
