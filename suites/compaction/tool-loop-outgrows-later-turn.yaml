version: 1
about: A later turn's tool loop outgrows the window, and the next model's window is smaller still.
window: 32000
steps:
  - turn: { times: 3, user: medium, reply: medium }
  - turn: { tools: [{ times: 36, result: { tokens: 900 } }] }
  - turn: {}
  - window: 64000
  - turn: { tools: [{ times: 36, result: { tokens: 900 } }] }
  - window: 32000
  - turn: { times: 2 }
