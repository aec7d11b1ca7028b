version: 1
about: Every third request for a summary fails during a long chat, and the model then recovers.
window: 32000
steps:
  - summariser: flaky
  - turn: { times: 40, user: { tokens: 30 }, reply: { tokens: 3000 } }
  - summariser: good
  - wait: { hours: 1 }
  - compact: {}
  - turn: { times: 2 }
