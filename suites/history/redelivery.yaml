version: 1
about: A host without commits hands over the history again.
steps:
  - turn: { times: 3, tools: [{}] }
  - redeliver: {}
  - turn: {}
  - redeliver: {}
  - redeliver: {}
  - turn: { times: 2 }
