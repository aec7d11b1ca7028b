version: 1
about: The gateway stores a progress message of its own between a tool call and its result.
steps:
  - turn: { unseen: true, tools: [{ progress: true }] }
  - turn: { times: 2, tools: [{ progress: true, parallel: 2 }, { progress: true, ends: error }] }
  - turn: { times: 2 }
