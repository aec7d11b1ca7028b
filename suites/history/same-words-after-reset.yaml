version: 1
about: After a reset the user sends the same question again, and goes on.
steps:
  - turn: { user: { label: question } }
  - reset: {}
  - turn: { user: { label: question } }
  - turn: { times: 2 }
  - recall: {}
