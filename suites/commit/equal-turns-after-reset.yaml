version: 1
about: After a reset, and in another session, the same words at the same place are a new turn.
steps:
  - turn: { user: { label: hello }, reply: { label: hi } }
  - reset: {}
  - turn: { user: { label: hello }, reply: { label: hi } }
  - turn: { session: other, user: { label: hello }, reply: { label: hi } }
  - turn: {}
