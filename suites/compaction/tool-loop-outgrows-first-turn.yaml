version: 1
about: The first turn's tool loop outgrows the window, before anything is committed.
window: 32000
steps:
  - turn: { tools: [{ times: 36, result: { tokens: 900 } }] }
  - turn: {}
