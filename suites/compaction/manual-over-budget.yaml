version: 1
about: The user compacts a session that is twice its budget.
steps:
  - turn: { times: 40, user: { tokens: 400 }, reply: { tokens: 400 } }
  - window: 24000
  - turn: { usage: 1000 }
  - compact: {}
  - turn: { times: 2, usage: 1000 }
