version: 1
about: A declared service is slow, then down, while the conversation goes on.
steps:
  - turn: { times: 2, tools: [{}] }
  - service: { is: slow }
  - turn: {}
  - service: { is: down }
  - turn: { times: 2, tools: [{}] }
  - service: { is: up }
  - turn: { times: 2 }
