version: 1
about: The session grows until the provider refuses it as too long.
window: 32000
steps:
  - turn: { times: 36, user: { tokens: 600 }, reply: { tokens: 600 } }
