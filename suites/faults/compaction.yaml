version: 1
about: A fault strikes the first writes of a compaction, and the user then compacts again.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - fault: { is: full-disk, in: compact }
  - compact: {}
  - fault: { is: torn-write, in: compact }
  - compact: {}
  - fault: { is: kill, in: compact, at: 2 }
  - compact: {}
  - fault: { is: kill, in: compact, at: 3 }
  - compact: {}
  - turn: {}
  - compact: {}
  - turn: { times: 2 }
