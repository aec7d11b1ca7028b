version: 1
about: The user goes on, and resets the session, while a slow model holds up the engine's background work.
window: 32000
hurried: true
steps:
  - summariser: slow
  - turn: { times: 44, user: { tokens: 300 }, reply: { tokens: 500 } }
  - reset: {}
  - turn: { times: 2 }
  - wait: { minutes: 5 }
  - turn: {}
