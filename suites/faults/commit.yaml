version: 1
about: A full disk, a kill and a torn write strike each write of a commit, and the host retries.
steps:
  - turn: { times: 2 }
  - fault: { is: full-disk, in: commitTurn }
  - turn: { times: 30 }
  - fault: { is: kill, in: commitTurn }
  - turn: { times: 30 }
  - fault: { is: torn-write, in: commitTurn }
  - turn: { times: 8 }
  - turn: { times: 2 }
