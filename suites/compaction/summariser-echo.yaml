version: 1
about: The model answers with the whole request.
steps:
  - turn: { times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - summariser: echo
  - turn: {}
  - compact: {}
  - turn: {}
