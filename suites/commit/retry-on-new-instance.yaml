version: 1
about: An answer is lost, so the next turn's instance gets the commit again.
steps:
  - turn: {}
  - turn: { commit: lose-ack, tools: [{}] }
  - turn: { times: 2 }
