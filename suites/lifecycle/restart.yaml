version: 1
about: The gateway stops cleanly and starts again, with two sessions compacted and one not.
steps:
  - turn: { session: long, times: 20, user: { tokens: 300 }, reply: { tokens: 300 } }
  - compact: { session: long }
  - turn: { session: long }
  - turn: { session: chat, via: chat, times: 10, user: { tokens: 300 }, reply: { tokens: 300 } }
  - compact: { session: chat }
  - turn: { session: chat, via: chat }
  - turn: { times: 5, tools: [{}] }
  - restart
  - turn: { times: 2 }
  - turn: { session: long }
  - turn: { session: chat, via: chat }
  - recall: {}
