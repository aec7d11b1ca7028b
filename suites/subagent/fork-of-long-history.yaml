version: 1
about: A fork's history is over its budget.
steps:
  - turn: { times: 12, user: { tokens: 800 }, reply: { tokens: 800 } }
  - window: 16000
  - turn: { spawn: { context: fork }, usage: 1000 }
  - compact: {}
