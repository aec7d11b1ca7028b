version: 1
about: Each of the model's messages opens with signed reasoning.
steps:
  - turn: { times: 12, reasoning: true, tools: [{ times: 2, result: medium }] }
  - turn: { reasoning: true }
  - sweep: { from: 18000, to: 8000, turns: 5 }
