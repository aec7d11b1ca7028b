version: 1
about: The user comes back after minutes, after hours, on the next day and after a month.
steps:
  - turn: { times: 3 }
  - wait: { minutes: 20 }
  - turn: {}
  - wait: { hours: 3 }
  - turn: {}
  - wait: { hours: 25 }
  - turn: {}
  - recall: {}
  - wait: { days: 35 }
  - turn: { times: 2 }
