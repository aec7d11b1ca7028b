version: 1
about: The bulk is emoji, of which each is two UTF-16 units.
steps:
  - turn: { times: 8, user: { tokens: 600, of: emoji }, reply: { words: x, tokens: 600, of: emoji } }
  - sweep: { from: 20000, to: 9000, turns: 7 }
  - compact: {}
