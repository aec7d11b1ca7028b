version: 1
about: The provider numbers its tool calls afresh in each message.
steps:
  - turn: { times: 3, tools: [{ reuse-ids: true, times: 2 }] }
  - turn: { tools: [{ reuse-ids: true, parallel: 2 }] }
  - turn: { times: 2 }
  - recall: {}
