version: 1
about: Ten small turns, with no reason for the start of the context to change.
steps:
  - turn: { times: 10, user: { tokens: 100 }, reply: { tokens: 100 } }
