version: 1
about: The model answers with the whole request.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - summariser: echo
  - turn: {}
  - compact: {}
  - turn: {}
