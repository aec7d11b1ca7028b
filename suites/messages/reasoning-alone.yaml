about: Stored replies hold signed reasoning and no text. One follows a compaction, and the host's own compaction keeps another.
api: anthropic
steps:
  - turn: { times: 12, user: { tokens: 400 }, reply: { tokens: 400 } }
  - compact: {}
  - turn: { unseen: true, reasoning: true, reply: empty }
  - turn: { times: 2 }
  - turn: { reply: { tokens: 24000 } }
  - turn: { ends: reasoning-only }
  - compact: { unseen: true }
  - turn: { times: 2 }
