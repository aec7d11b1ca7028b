version: 1
about: Many heartbeats come between two real turns, and the engine misses some later ones.
steps:
  - turn: { times: 2 }
  - turn: { times: 16, via: heartbeat, reply: { words: HEARTBEAT_OK, bare: true } }
  - turn: { times: 2 }
  - turn: { unseen: true, via: heartbeat, reply: { words: HEARTBEAT_OK, bare: true } }
  - turn: {}
  - turn: { times: 4, unseen: true, via: heartbeat, reply: { words: HEARTBEAT_OK, bare: true } }
  - turn: {}
