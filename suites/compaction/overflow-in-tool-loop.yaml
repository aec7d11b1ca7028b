version: 1
about: The provider refuses a request in the middle of a turn with signed reasoning.
steps:
  - turn: { times: 10, user: { tokens: 1200 }, reply: { tokens: 1200 }, reasoning: true }
  - turn: { reasoning: true, tools: [{ times: 2 }], fail: overflow }
  - turn: { times: 2 }
