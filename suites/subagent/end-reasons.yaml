version: 1
about: Subagents are deleted, swept and released.
steps:
  - turn: { times: 4 }
  - turn: { spawn: { context: fork, ends: deleted } }
  - turn: { spawn: { context: fork, ends: swept } }
  - turn: { spawn: { context: isolated, ends: released } }
  - turn: {}
  - recall: {}
