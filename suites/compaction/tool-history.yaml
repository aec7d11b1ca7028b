version: 1
about: A compaction must cut a history that is all tool calls.
steps:
  - turn: { times: 3, reasoning: true, tools: [{ times: 3, result: { tokens: 900 } }, { parallel: 2, result: { tokens: 900 } }] }
  - turn: { tools: [{ times: 7, parallel: 2, result: { tokens: 700 } }] }
  - compact: {}
  - turn: { tools: [{}] }
  - compact: {}
  - turn: {}
