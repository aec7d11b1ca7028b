version: 1
about: The history is from an older release. Replies are strings, and one turn has no text.
steps:
  - turn: { times: 3, unseen: true, old-format: true }
  - turn: { unseen: true, user: empty, image: true }
  - turn: { times: 2, unseen: true, old-format: true, tools: [{}] }
  - turn: { times: 2 }
  - compact: {}
  - turn: {}
