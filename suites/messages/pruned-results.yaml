version: 1
about: The host prunes old tool results from each request, under any engine.
pruning: true
window: 32000
steps:
  - turn: { times: 7, tools: [{ result: large }], usage: 1000 }
