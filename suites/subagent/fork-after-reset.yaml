version: 1
about: After a reset, a session outgrows its budget, and its fork is given a task on the old topic.
window: 16000
steps:
  - turn: { times: 3, user: the glacier expedition packing list }
  - reset: {}
  - turn: { times: 8, user: { tokens: 500 }, reply: { tokens: 500 } }
  - turn: { spawn: { context: fork, task: the glacier expedition packing list } }
