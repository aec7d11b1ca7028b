version: 1
about: Tool results are empty, failed, repetitive or huge.
steps:
  - turn: { tools: [{ result: empty }, { ends: error }] }
  - turn: { tools: [{ name: exec, with: { command: npm test }, result: { tokens: 2000, of: lines } }] }
  - turn: { tools: [{ result: huge }] }
  - turn: { tools: [{ parallel: 2, result: { tokens: 300, label: same } }] }
  - turn: { times: 4, tools: [{ ends: error, result: medium }] }
  - sweep: { from: 32000, to: 8000, turns: 6 }
