version: 1
about: The session is compacted between a commit and its retry.
steps:
  - turn: { times: 8, user: medium, reply: medium }
  - turn: { commit: lose-ack }
  - compact: {}
  - turn: { times: 2 }
