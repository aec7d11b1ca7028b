version: 1
about: Emoji stand at odd and at even offsets of every part, so nearly any cut by length splits one.
steps:
  - turn:
      user: { words: a, tokens: 1500, of: emoji }
      tools: [{ arguments: { words: a, tokens: 1500, of: emoji }, result: { words: a, tokens: 7000, of: emoji } }]
      reply: { words: a, tokens: 1500, of: emoji }
  - turn:
      user: { words: ab, tokens: 1500, of: emoji }
      tools: [{ arguments: { words: ab, tokens: 1500, of: emoji }, result: { words: ab, tokens: 7000, of: emoji } }]
      reply: { words: ab, tokens: 1500, of: emoji }
  - turn: { times: 6 }
  - sweep: { from: 30000, to: 8000, turns: 6 }
  - compact: {}
  - turn: {}
  # The window shrinks right after each of these turns, so an engine cuts it before it can summarise.
  - turn: { reply: { words: a, tokens: 5000, of: emoji } }
  - sweep: { from: 12000, to: 11000, turns: 2 }
  - turn: { reply: { words: ab, tokens: 5500, of: emoji } }
  - sweep: { from: 12000, to: 11000, turns: 2 }
  - turn: { reply: { words: a, tokens: 6100, of: emoji } }
  - sweep: { from: 12000, to: 11000, turns: 2 }
