version: 1
about: Two sessions of one agent, and one of another agent, take turns.
steps:
  - turn: { times: 2, tools: [{}] }
  - turn: { session: other, times: 2 }
  - turn: { session: helper/main, times: 2 }
  - turn: {}
  - turn: { session: other }
  - recall: { session: other }
