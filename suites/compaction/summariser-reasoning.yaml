version: 1
about: The model answers with reasoning and no text, and later recovers.
steps:
  - turn: { times: 48, user: { tokens: 220 }, reply: { tokens: 220 } }
  - summariser: reasoning
  - turn: {}
  - compact: {}
  - turn: {}
  - summariser: good
  - compact: {}
  - turn: {}
