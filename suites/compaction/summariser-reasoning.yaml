version: 1
about: The model answers with reasoning and no text.
steps:
  - turn: { times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - summariser: reasoning
  - turn: {}
  - compact: {}
  - turn: {}
