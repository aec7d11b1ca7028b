version: 1
about: The model refuses its key for many short turns.
steps:
  - turn: {}
  - summariser: unavailable
  - turn: { times: 24 }
  - summariser: good
  - turn: {}
