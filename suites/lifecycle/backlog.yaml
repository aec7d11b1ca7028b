version: 1
about: The engine is switched into a session of three thousand messages.
window: 200000
steps:
  - turn: { times: 1500, unseen: true, user: { tokens: 0 }, reply: { tokens: 0 } }
  - turn: { times: 2 }
