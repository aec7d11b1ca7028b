version: 1
about: Two sessions overflow at the same time, while the model is slow.
steps:
  - together: [{ session: a }, { session: b }]
  - turn: { session: a, times: 8, user: { tokens: 1500 }, reply: { tokens: 1500 } }
  - turn: { session: b, times: 8, user: { tokens: 1500 }, reply: { tokens: 1500 } }
  - summariser: slow
  - together: [{ session: a, fail: overflow }, { session: b, fail: overflow }]
  - summariser: good
  - together: [{ session: a }, { session: b }]
