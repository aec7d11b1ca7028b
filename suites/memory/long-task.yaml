version: 1
about: A chat is followed by a tool loop that outgrows the window, so the engine must summarise in mid-turn.
window: 32000
steps:
  - turn: { times: 24, user: { tokens: 100 }, reply: { tokens: 300 } }
  - turn: { tools: [{ times: 22, result: { tokens: 900 } }] }
  - turn: {}
