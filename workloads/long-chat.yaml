version: 1
about: A chat of 180 turns that fills its window twice, with two breaks in which the cache expires.
steps:
  - turn: { times: 60, user: { tokens: 120 }, reply: { tokens: 600 } }
  - wait: { minutes: 30 }
  - turn: { times: 60, user: { tokens: 120 }, reply: { tokens: 600 } }
  - wait: { minutes: 30 }
  - turn: { times: 60, user: { tokens: 120 }, reply: { tokens: 600 } }
