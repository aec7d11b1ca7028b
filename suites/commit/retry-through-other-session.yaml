version: 1
about: Another session's instance gets the retry.
steps:
  - turn: {}
  - turn: { commit: lose-ack }
  - turn: { session: other, times: 2 }
  - turn: {}
