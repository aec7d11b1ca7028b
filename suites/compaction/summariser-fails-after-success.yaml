version: 1
about: A session gets a good summary. The model then fails once, and recovers.
steps:
  - turn: { times: 40, user: { tokens: 220 }, reply: { tokens: 220 } }
  - compact: {}
  - turn: { times: 16, user: { tokens: 400 }, reply: { tokens: 400 } }
  - summariser: error
  - compact: {}
  - turn: {}
  - summariser: good
  - compact: {}
  - turn: {}
