version: 1
about: Two instances get the same commit at once.
steps:
  - turn: {}
  - turn: { commit: overlap }
  - turn: { commit: overlap, tools: [{}] }
  - turn: { times: 2 }
  - turn: { session: new, commit: overlap }
