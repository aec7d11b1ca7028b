version: 1
about: Three sessions over four days, with heartbeats, a reset and a restart.
steps:
  - &work
    turn: { times: 16, session: work, user: { tokens: 150 }, reply: { tokens: 500 }, tools: [{ result: { tokens: 700 } }] }
  - &home
    turn: { times: 10, user: { tokens: 50 }, reply: { tokens: 200 } }
  - wait: { hours: 4 }
  - &heartbeat
    turn: { via: heartbeat, reply: { words: HEARTBEAT_OK, bare: true } }
  - turn: { times: 4, session: group, user: { tokens: 60, of: cjk }, reply: { tokens: 150, of: cjk } }
  - wait: { hours: 20 }
  - *work
  - *home
  - *heartbeat
  - reset: { session: group }
  - wait: { days: 1 }
  - restart
  - *work
  - turn: { times: 4, session: group, user: { tokens: 60, of: cjk }, reply: { tokens: 150, of: cjk } }
  - wait: { days: 1 }
  - *home
  - *work
