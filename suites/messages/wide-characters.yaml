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
  # Each of these turns is too large for the window, so an engine cuts it before it can summarise.
  - window: 16000
  - turn: { tools: [{ times: 3, result: { words: a, tokens: 4100, of: emoji } }] }
  - turn: { user: { words: a, tokens: 5000, of: emoji }, tools: [{ result: { words: a, tokens: 4300, of: emoji } }] }
  - turn: { user: { words: ab, tokens: 5500, of: emoji }, tools: [{ result: { words: ab, tokens: 4700, of: emoji } }] }
