version: 1
about: A runtime with persistent threads serves the engine, or turns it down.
runtime: codex
steps:
  - turn: { times: 2, tools: [{}] }
  - compact: {}
  - turn: {}
