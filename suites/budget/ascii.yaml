version: 1
about: The history is one to four times the budget, in plain prose.
steps:
  - turn: { times: 16, user: { tokens: 600 }, reply: { tokens: 600 } }
  - sweep: { from: 32000, to: 12000, turns: 9 }
  - window: 16000
  - turn: { usage: 1000 }
  - compact: {}
  - turn: { usage: 1000 }
