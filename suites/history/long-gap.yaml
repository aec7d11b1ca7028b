version: 1
about: Another engine serves many turns of a known session, and later a whole new conversation in it.
steps:
  - turn: { times: 2 }
  - turn: { times: 40, unseen: true }
  - turn: { times: 3 }
  - recall: {}
  - reset: {}
  - turn: { times: 2, unseen: true }
  - turn: { times: 3 }
  - recall: {}
