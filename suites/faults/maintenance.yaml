version: 1
about: A kill strikes the import of an earlier history, and then the maintenance of a long chat.
window: 32000
steps:
  - turn: { times: 6, unseen: true }
  - fault: { is: kill, in: bootstrap, at: 3 }
  - turn: {}
  - turn: { times: 12, user: { tokens: 300 }, reply: { tokens: 500 } }
  - fault: { is: kill, in: maintain, at: 2 }
  - turn: { times: 3, user: { tokens: 300 }, reply: { tokens: 500 } }
  - fault: { is: torn-write, in: maintain }
  - turn: { times: 16, user: { tokens: 300 }, reply: { tokens: 500 } }
  - turn: { times: 2 }
