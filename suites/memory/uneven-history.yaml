version: 1
about: The history holds a built-in summary, turns that the engine never saw, one huge reply, and messages that open alike.
steps:
  - turn: { times: 4, unseen: true }
  - compact: { unseen: true }
  - turn: { times: 3 }
  - turn: { times: 2, unseen: true }
  - turn: { reply: { tokens: 24000 } }
  - turn:
      times: 40
      user: { words: "Conversation info (untrusted metadata): sender Alex, channel telegram, group Planning.", tokens: 60 }
      reply: { tokens: 300 }
  - compact: {}
  - turn: { times: 2 }
  - recall: {}
