version: 1
about: An isolated subagent starts empty, and reports back.
steps:
  - turn: { times: 4 }
  - turn: { spawn: { context: isolated } }
  - turn: { times: 2 }
  - recall: {}
