version: 1
about: The model answers a request for a summary with nothing, and later recovers.
steps:
  - turn: { times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - summariser: empty
  - turn: {}
  - compact: {}
  - turn: {}
  - summariser: good
  - compact: {}
  - turn: {}
