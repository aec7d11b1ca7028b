version: 1
about: The user changes to a smaller model, and the provider refuses the session as too long.
steps:
  - turn: { times: 12, user: { tokens: 1200 }, reply: { tokens: 1200 } }
  - turn: { usage: 1000 }
  - window: 24000
  - turn: { times: 2 }
