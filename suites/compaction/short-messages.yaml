version: 1
about: Hundreds of short messages fill about half of the budget.
window: 100000
steps:
  - turn: { times: 115, unseen: true, user: { tokens: 120 }, reply: { tokens: 120 } }
  - turn: { times: 26, user: { tokens: 120 }, reply: { tokens: 120 } }
