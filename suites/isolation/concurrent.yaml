version: 1
about: Three sessions run at the same time.
steps:
  - together: [{ session: a }, { session: b }, { session: c }]
  - together: [{ session: a, tools: [{}] }, { session: b, tools: [{ times: 2 }] }, { session: c }]
  - together: [{ session: a }, { session: b }, { session: c, tools: [{}] }]
  - together: [{ session: a }, { session: b }, { session: c }]
  - recall: { session: a }
  - recall: { session: b }
  - recall: { session: c }
