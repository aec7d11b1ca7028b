version: 1
about: The user compacts a session that fits its window.
steps:
  - turn: { tools: [{ result: medium }], reply: { tokens: 1500 } }
  - turn: { times: 19, user: { tokens: 400 }, reply: { tokens: 400 } }
  - turn: {}
  - compact: { instructions: Keep the decisions. }
  - turn: { times: 2 }
  - compact: {}
  - turn: {}
  - recall: {}
