version: 1
about: The user starts afresh, and goes on for longer than before.
steps:
  - turn: { times: 2, tools: [{}] }
  - reset: {}
  - turn: { times: 6 }
  - recall: {}
