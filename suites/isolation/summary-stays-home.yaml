version: 1
about: One session is compacted, and the others go on.
steps:
  - turn: { session: other, times: 2 }
  - turn: { times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - compact: {}
  - turn: { session: other }
  - turn: { session: new }
  - turn: {}
