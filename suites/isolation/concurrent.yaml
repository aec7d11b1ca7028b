version: 1
about: Three sessions of two agents run at the same time.
steps:
  - together: [{ session: a }, { session: b }, { session: helper/c }]
  - together: [{ session: a, tools: [{}] }, { session: b, tools: [{ times: 2 }] }, { session: helper/c }]
  - together: [{ session: a }, { session: b }, { session: helper/c, tools: [{}] }]
  - together: [{ session: a }, { session: b }, { session: helper/c }]
  - recall: { session: a }
  - recall: { session: b }
  - recall: { session: helper/c }
