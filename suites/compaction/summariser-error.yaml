version: 1
about: The model fails, and later recovers.
steps:
  - turn: { times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - summariser: error
  - turn: {}
  - compact: {}
  - turn: {}
  - summariser: good
  - turn: {}
