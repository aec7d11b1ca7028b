version: 1
about: A scheduled job runs beside the main session.
steps:
  - turn: { user: the lighthouse maintenance rota }
  - turn: { session: "cron:nightly", times: 3, user: the lighthouse maintenance rota, reply: the lighthouse maintenance rota }
  - recall: { session: "cron:nightly" }
  - turn: { user: the lighthouse maintenance rota }
