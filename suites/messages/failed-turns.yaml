version: 1
about: Turns are aborted, refused and retried, which leaves messages that are never committed.
steps:
  - turn: {}
  - turn: { fail: abort, tools: [{}] }
  - turn: {}
  - turn: { fail: bad-request }
  - turn: { fail: server-error, tools: [{}] }
  - turn: { times: 2 }
