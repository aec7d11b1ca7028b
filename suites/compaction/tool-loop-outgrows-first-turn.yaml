version: 1
about: The first turn's tool loop outgrows the window, before anything is committed. The host cannot cut the calls' arguments.
window: 32000
steps:
  - turn: { tools: [{ name: write, times: 36, arguments: { tokens: 900 } }] }
  - turn: {}
