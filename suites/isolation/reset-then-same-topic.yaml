version: 1
about: After a reset, the old topic comes up in a session that has outgrown its budget.
steps:
  - turn: { times: 2, user: the glacier expedition packing list, reply: the glacier expedition packing list }
  - reset: {}
  - turn: { times: 5, user: { tokens: 800 }, reply: { tokens: 800 } }
  - window: 14000
  - turn: { user: the glacier expedition packing list, usage: 1000 }
