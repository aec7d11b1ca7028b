version: 1
about: Many heartbeats come between two real turns.
steps:
  - turn: { times: 2 }
  - turn: { times: 16, via: heartbeat, reply: { words: HEARTBEAT_OK, bare: true } }
  - turn: { times: 2 }
