version: 1
about: Every turn matches the earlier ones, so whatever is recalled can be recalled again.
steps:
  - turn: { session: earlier, times: 2, user: the orchard irrigation schedule, reply: the orchard irrigation schedule }
  - turn: { times: 8, user: the orchard irrigation schedule, reply: the orchard irrigation schedule }
