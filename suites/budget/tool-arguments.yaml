version: 1
about: The bulk is in the arguments of tool calls.
steps:
  - turn: { times: 16, tools: [{ name: write, arguments: { tokens: 1200 } }] }
  - sweep: { from: 32000, to: 12000, turns: 7 }
  - compact: {}
