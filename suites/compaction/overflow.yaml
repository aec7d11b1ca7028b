version: 1
about: The session grows past its window, turn by turn.
window: 32000
steps:
  - turn: { times: 36, user: { tokens: 600 }, reply: { tokens: 600 } }
