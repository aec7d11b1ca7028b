version: 1
about: The provider reports a nearly full window, so the host compacts around each chat turn.
steps:
  - turn: { times: 12, via: chat, user: { tokens: 1200 }, reply: { tokens: 1200 } }
  - turn: { via: chat, usage: 56000 }
  - turn: { times: 2, via: chat }
