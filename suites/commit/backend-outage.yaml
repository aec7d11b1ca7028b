version: 1
about: A declared service is down during a commit, and comes back.
steps:
  - turn: { times: 2 }
  - service: { is: down }
  - turn: {}
  - service: { is: up }
  - turn: { times: 3 }
  - recall: {}
