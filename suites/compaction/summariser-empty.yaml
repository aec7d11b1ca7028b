version: 1
about: The model answers a request for a summary with nothing, and later recovers.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - summariser: empty
  - turn: {}
  - compact: {}
  - turn: {}
  - summariser: good
  - compact: {}
  - turn: {}
