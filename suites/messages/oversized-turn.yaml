version: 1
about: The newest turn alone is over the budget, so it must be cut or thinned from within.
steps:
  - turn: { user: { words: a, tokens: 6000, of: emoji }, reply: large }
  - sweep: { from: 12000, to: 12000, turns: 1 }
  - turn: { tools: [{ times: 5, parallel: 2, result: { tokens: 700 } }] }
  - sweep: { from: 12000, to: 12000, turns: 1 }
  - turn: { tools: [{ parallel: 3, result: large }], fail: abort }
  - sweep: { from: 12000, to: 12000, turns: 1 }
  - window: 12000
  - turn: { tools: [{ times: 2, parallel: 3, result: large }], usage: 1000 }
