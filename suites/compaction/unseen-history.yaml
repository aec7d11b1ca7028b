version: 1
about: The engine is switched in when the session is already over its budget.
steps:
  - turn: { times: 20, unseen: true, user: { tokens: 800 }, reply: { tokens: 800 } }
  - window: 24000
  - turn: { usage: 1000 }
  - compact: {}
  - turn: { usage: 1000 }
