version: 1
about: The user changes to a model whose window is half the history, and compacts.
window: 200000
steps:
  - turn: { times: 40, user: { tokens: 800 }, reply: { tokens: 800 } }
  - window: 32000
  - compact: {}
  - turn: { times: 2 }
  - recall: {}
