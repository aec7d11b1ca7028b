version: 1
about: The engine is switched into a session that is long, but well within its budget.
steps:
  - turn: { times: 10, unseen: true, user: { tokens: 500 }, reply: { tokens: 500 } }
  - turn: { times: 3 }
