version: 1
about: The old build serves until the restart. It has compacted, and its last commit is unacknowledged.
steps:
  - turn: { session: chat, via: chat, times: 3 }
  - turn: { times: 18, user: { tokens: 300 }, reply: { tokens: 300 } }
  - turn: { tools: [{}] }
  - compact: {}
  - turn: {}
  - turn: { commit: lose-ack }
  - restart
  - turn: {}
  - turn: { times: 2 }
  - turn: { session: chat, via: chat }
  - recall: {}
  - recall: { session: chat }
  - compact: {}
  - turn: {}
