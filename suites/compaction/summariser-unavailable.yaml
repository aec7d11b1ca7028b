version: 1
about: The model has no valid key, so a request for a summary throws. It later recovers.
steps:
  - turn: { times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - summariser: unavailable
  - turn: {}
  - compact: {}
  - turn: {}
  - summariser: good
  - turn: {}
