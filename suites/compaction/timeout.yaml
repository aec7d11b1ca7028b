version: 1
about: The model never answers, and the host aborts the compaction.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - summariser: never
  - compact: { times-out: true }
  - summariser: good
  - turn: {}
