version: 1
about: A generic command-line runtime serves the engine without assembling, or turns it down.
runtime: cli
steps:
  - turn: { times: 2 }
