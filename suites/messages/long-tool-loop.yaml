version: 1
about: One turn's tool calls outgrow the budget.
window: 32000
steps:
  - turn: { times: 2 }
  - turn: { reasoning: true, tools: [{ times: 36, result: { tokens: 900 } }], usage: 1000 }
  - turn: { times: 2, usage: 1000 }
