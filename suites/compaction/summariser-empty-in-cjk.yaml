version: 1
about: The model gives no summary of a chat in CJK, so the engine may cut an excerpt in its place.
steps:
  - turn: { times: 4, user: { tokens: 400, of: cjk }, reply: { tokens: 400, of: cjk } }
  - summariser: empty
  - window: 8000
  - compact: {}
  - window: 64000
  - turn: {}
