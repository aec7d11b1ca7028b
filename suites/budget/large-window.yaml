version: 1
about: A long session on a model with a large window, which then gives way to a smaller one.
window: 200000
steps:
  - turn: { times: 12, user: large, reply: large, tools: [{ result: large }] }
  - turn: {}
  - sweep: { from: 128000, to: 32000, turns: 3 }
  - compact: {}
