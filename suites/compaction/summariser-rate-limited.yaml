version: 1
about: The provider limits the rate for a while.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - summariser: rate-limited
  - compact: {}
  - turn: {}
  - summariser: good
  - wait: { hours: 1 }
  - compact: {}
  - turn: {}
