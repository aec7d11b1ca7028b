version: 1
about: The model never answers, and the host aborts the compaction.
steps:
  - turn: { times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - summariser: never
  - compact: { times-out: true }
  - summariser: good
  - turn: {}
