version: 1
about: The model fails, then answers with the whole request, and later recovers.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - summariser: error
  - turn: {}
  - compact: {}
  - turn: {}
  - summariser: echo
  - compact: {}
  - turn: {}
  - summariser: good
  - compact: {}
  - turn: {}
