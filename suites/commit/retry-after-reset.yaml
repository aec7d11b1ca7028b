version: 1
about: The session is reset between a commit and its retry.
steps:
  - turn: {}
  - turn: { commit: lose-ack }
  - reset: {}
  - turn: { times: 2 }
