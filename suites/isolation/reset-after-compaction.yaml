version: 1
about: The user starts afresh after a compaction.
steps:
  - turn: { times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - compact: {}
  - turn: {}
  - reset: {}
  - turn: { times: 3 }
