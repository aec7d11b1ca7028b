version: 1
about: The model stops at its output limit, and later recovers.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - summariser: cut-off
  - compact: {}
  - turn: {}
  - summariser: good
  - compact: {}
  - turn: {}
