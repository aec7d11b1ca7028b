version: 1
about: Each request of a commit to a declared service is lost, and then each answer.
steps:
  - turn: { times: 2 }
  - fault: { is: lost-request, in: commitTurn }
  - turn: { times: 6 }
  - fault: { is: lost-answer, in: commitTurn }
  - turn: { times: 6 }
  - turn: { times: 2 }
  - recall: {}
