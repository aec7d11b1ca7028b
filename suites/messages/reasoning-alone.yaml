version: 1
about: In a compacted session, one stored reply holds reasoning and no text.
steps:
  - turn: { times: 12, user: { tokens: 400 }, reply: { tokens: 400 } }
  - compact: {}
  - turn: { unseen: true, reasoning: true, reply: empty }
  - turn: { times: 2 }
