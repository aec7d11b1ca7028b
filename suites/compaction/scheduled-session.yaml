version: 1
about: A scheduled job's session, which some engines do not keep, outgrows its window.
steps:
  - turn: { session: "cron:nightly", times: 16, user: { tokens: 1000 }, reply: { tokens: 1000 } }
  - window: 24000
  - turn: { session: "cron:nightly", usage: 1000 }
  - compact: { session: "cron:nightly" }
  - turn: { session: "cron:nightly", usage: 1000 }
