version: 1
about: One instance gets the same commit twice.
steps:
  - turn: {}
  - turn: { commit: twice }
  - turn: { times: 2 }
