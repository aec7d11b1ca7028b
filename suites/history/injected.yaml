version: 1
about: Another plugin puts recalled text before each of the user's messages.
steps:
  - turn: { injected: true, tools: [{}] }
  - turn: { times: 6, injected: true, user: { tokens: 600 }, reply: { tokens: 600 } }
  - compact: {}
  - turn: {}
