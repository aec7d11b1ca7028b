version: 1
about: The gateway restarts within its process, as it does after a change of its configuration.
steps:
  - turn: { times: 3, tools: [{}] }
  - reload
  - turn: { times: 2 }
  - compact: {}
  - turn: {}
  - recall: {}
