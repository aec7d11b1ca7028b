version: 1
about: The gateway stops cleanly and starts again, with one session compacted and one not.
steps:
  - turn: { session: long, times: 20, user: { tokens: 300 }, reply: { tokens: 300 } }
  - compact: { session: long }
  - turn: { session: long }
  - turn: { times: 5, tools: [{}] }
  - restart
  - turn: { times: 2 }
  - turn: { session: long }
  - recall: {}
