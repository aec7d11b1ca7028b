version: 1
about: A chat goes on for twelve times its window. Only the user's short messages state facts.
window: 32000
steps:
  - turn: { times: 100, user: { tokens: 30 }, reply: { tokens: 3800 } }
