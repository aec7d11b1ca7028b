version: 1
about: The bulk is Chinese, of which a character is about one token.
steps:
  - turn: { times: 16, user: { tokens: 600, of: cjk }, reply: { tokens: 600, of: cjk } }
  - sweep: { from: 32000, to: 12000, turns: 7 }
  - compact: {}
