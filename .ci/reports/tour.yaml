about: Enough of a session for every part of a report to have something to show.
window: 32000
steps:
  - turn: { user: large }
  - turn: { tools: [{}] }
  - turn: { commit: lose-ack }
  - turn: { user: large }
  - compact: {}
  - turn: {}
