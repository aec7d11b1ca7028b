version: 1
about: A forked subagent starts with its parent's history.
steps:
  - turn: { times: 4, tools: [{}] }
  - turn: { spawn: { context: fork, ttl-ms: 60000 } }
  - turn: { times: 2 }
  - recall: {}
