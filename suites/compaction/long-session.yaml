version: 1
about: The user compacts a session of 140 messages, with a budget that needs no trimming.
window: 100000
steps:
  - turn: { times: 70, user: { tokens: 270 }, reply: { tokens: 270 } }
  - compact: {}
  - turn: {}
