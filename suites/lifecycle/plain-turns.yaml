about: A few ordinary turns, one of them with tools.
steps:
  - turn: {}
  - turn: { tools: [{}, { parallel: 2 }] }
  - turn: { via: chat }
  - turn: {}
