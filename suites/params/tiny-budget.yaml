version: 1
about: A long prompt leaves a budget of one token, and an empty prompt leaves no query.
steps:
  - turn: { times: 2, tools: [{}] }
  - call: { method: assemble, set: { /tokenBudget: 1 } }
  - call: { method: assemble, set: { /prompt: "" } }
  - call: { method: assemble, set: { /messages: [] } }
