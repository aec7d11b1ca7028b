version: 1
about: A summary holds the closing tag of the wrapper in which the engine showed the one before.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - compact: {}
  - turn: {}
  - summariser: awkward
  - turn: { times: 24, user: { tokens: 220 }, reply: { tokens: 220 } }
  - compact: {}
  - turn: {}
