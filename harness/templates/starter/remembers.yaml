# Every scenario in this folder joins `ctxcheck run`.
version: 1
about: What the user said first is still in the prompt after a compaction.
steps:
  - turn: { user: The launch is on 14 March. }
  - turn: { times: 20, user: medium, reply: large }
  - compact: {}
  - turn: {}
  - expect: { compacted: true, prompt-contains: 14 March }
