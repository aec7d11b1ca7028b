version: 1
about: An answer is lost and the gateway is killed, so a new process gets the commit again.
steps:
  - turn: {}
  - turn: { commit: lose-ack }
  - crash
  - turn: { times: 2 }
