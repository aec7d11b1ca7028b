version: 1
about: An older release stored another plugin's recalled text in the user's messages, and those are now summarised.
steps:
  - turn: { times: 4, unseen: true, injected: true, user: { tokens: 600 }, reply: { tokens: 600 } }
  - turn: { times: 8, user: { tokens: 900 }, reply: { tokens: 900 } }
  - compact: {}
  - turn: {}
