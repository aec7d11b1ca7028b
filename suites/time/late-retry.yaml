version: 1
about: The answer to a commit is lost, and the host retries it two days later.
steps:
  - turn: { times: 2 }
  - turn: { commit: lose-ack }
  - wait: { days: 2 }
  - turn: { times: 2 }
