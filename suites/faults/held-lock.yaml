version: 1
about: Another process holds the store's lock when the engine wants to write.
steps:
  - turn: { times: 2 }
  - fault: { is: held-lock }
  - turn: {}
  - fault: { is: held-lock, in: commitTurn }
  - turn: {}
  - turn: { times: 2 }
