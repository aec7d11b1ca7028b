version: 1
about: The launch fails after the engine has prepared for it.
steps:
  - turn: { times: 4 }
  - turn: { spawn: { context: fork, fails: true } }
  - turn: { spawn: { context: isolated, fails: true } }
  - turn: {}
  - recall: {}
