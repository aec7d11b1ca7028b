version: 1
about: The gateway is killed during the first writes to an empty state folder, and starts again.
steps:
  - fault: { is: torn-write, first-start: true }
  - turn: { session: a }
  - turn: { session: a, times: 2 }
  - fault: { is: kill, first-start: true, at: 2 }
  - turn: { session: b }
  - turn: { session: b, times: 2 }
  - fault: { is: kill, first-start: true, at: 3 }
  - turn: { session: c }
  - turn: { session: c, times: 2 }
  - fault: { is: kill, first-start: true, at: 5 }
  - turn: { session: d }
  - turn: { session: d, times: 2 }
