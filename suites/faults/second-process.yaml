version: 1
about: Two processes start on one empty state folder, and take turns at each write. Each leads once.
steps:
  - fault: { is: second-process, at: 2 }
  - turn: { session: a }
  - turn: { session: a, times: 2 }
  - fault: { is: second-process, at: 1 }
  - turn: { session: b }
  - turn: { session: b, times: 2 }
