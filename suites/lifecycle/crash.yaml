version: 1
about: The gateway is killed, and the first thing that it does afterwards is to compact.
steps:
  - turn: { session: long, times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - turn: { times: 5, tools: [{}] }
  - crash
  - compact: { session: long }
  - turn: { session: long }
  - turn: { times: 2 }
  - recall: {}
