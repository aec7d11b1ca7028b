version: 1
about: One session gets a good summary. In two others the model then answers with nothing, or fails.
steps:
  - turn: { times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - compact: {}
  - turn: {}
  - turn: { session: empty, times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - turn: { session: error, times: 20, user: { tokens: 400 }, reply: { tokens: 400 } }
  - summariser: empty
  - compact: { session: empty }
  - turn: { session: empty }
  - summariser: error
  - compact: { session: error }
  - turn: { session: error }
