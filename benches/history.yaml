version: 1
about: Five turns after a long history, which the engine is given whole each time.
window: 10000000
steps:
  - turn: { unseen: true, times: 1000 }
  - turn: { times: 5, usage: 20 }
