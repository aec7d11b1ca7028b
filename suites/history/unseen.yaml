version: 1
about: The engine is switched into a session, out of it, and in again.
steps:
  - turn: { times: 3, unseen: true, tools: [{}] }
  - turn: { times: 2 }
  - turn: { unseen: true }
  - turn: { times: 2 }
