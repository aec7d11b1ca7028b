version: 1
about: The user compacts an empty session, and then one of a single turn.
steps:
  - compact: {}
  - turn: {}
  - compact: {}
  - turn: {}
