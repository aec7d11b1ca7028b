version: 1
about: The model has no valid key, so a request for a summary throws. It later recovers.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - summariser: unavailable
  - turn: {}
  - compact: {}
  - turn: {}
  - summariser: good
  - compact: {}
  - turn: {}
