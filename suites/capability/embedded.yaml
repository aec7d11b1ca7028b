version: 1
about: The embedded runtime serves the engine, or turns it down for a requirement that it lacks.
runtime: embedded
steps:
  - turn: { times: 2 }
