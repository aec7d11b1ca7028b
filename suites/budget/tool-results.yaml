version: 1
about: The bulk is in tool results.
steps:
  - turn: { times: 16, tools: [{ result: { tokens: 1200 } }] }
  - sweep: { from: 32000, to: 12000, turns: 7 }
  - compact: {}
