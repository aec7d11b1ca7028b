version: 1
about: A long prompt leaves a budget of a few hundred tokens, in which the last turn still fits.
window: 16000
steps:
  - turn: { times: 2, user: { tokens: 0 }, reply: { tokens: 0 } }
  - turn: { user: { tokens: 6308 }, usage: 1000 }
