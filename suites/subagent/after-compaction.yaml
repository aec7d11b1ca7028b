version: 1
about: A subagent reports back to a session that has been compacted. The host does not store its report.
steps:
  - turn: { times: 12, user: { tokens: 1000 }, reply: { tokens: 1000 } }
  - compact: {}
  - turn: { spawn: { context: isolated } }
  - turn: {}
