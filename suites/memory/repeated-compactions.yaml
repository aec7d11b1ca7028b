version: 1
about: Each compaction must carry forward what the earlier ones kept, across a restart too.
steps:
  - turn: { times: 40, user: { tokens: 250 }, reply: { tokens: 250 } }
  - compact: {}
  - turn: { times: 12, user: { tokens: 400 }, reply: { tokens: 400 }, tools: [{ result: medium }] }
  - compact: { instructions: keep the plan }
  - turn: {}
  - restart
  - turn: { times: 12, user: { tokens: 400, of: cjk }, reply: { tokens: 900 } }
  - compact: {}
  - turn: { times: 2 }
  - recall: {}
