version: 1
about: A compacted session lies idle for two days.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - compact: {}
  - turn: {}
  - wait: { days: 2 }
  - turn: { session: other }
  - turn: { times: 2 }
