version: 1
about: Other sessions have filled the store with matching text, and the history only just fits.
memory: true
steps:
  - turn: { session: notes, times: 6, user: { words: the harbour survey report, tokens: 500 }, reply: { words: the harbour survey report, tokens: 500 } }
  - turn: { times: 30, user: { words: the harbour survey report, tokens: 60 }, reply: { tokens: 60 } }
  - window: 12400
  - turn: { times: 14, user: the harbour survey report, usage: 1000 }
  - window: 10000
  - turn: { user: the harbour survey report, usage: 1000 }
  - compact: {}
