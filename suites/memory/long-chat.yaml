version: 1
about: An ordinary chat goes on for twice its window. The user then compacts it.
window: 32000
steps:
  - turn: { times: 80, via: chat, user: { tokens: 300 }, reply: { tokens: 500 } }
  - compact: {}
  - turn: { times: 2, via: chat }
  - recall: {}
