version: 1
about: The transcript readers, the session file and the delegate fail for a while.
steps:
  - turn: { times: 4 }
  - fault: { is: host-error }
  - turn: {}
  - turn: { times: 2 }
  - fault: { is: host-error }
  - compact: {}
  - turn: { times: 2 }
  - recall: {}
