version: 1
about: A quick chat grows, and stays far within a large window.
window: 200000
steps:
  - turn: { times: 10, user: { tokens: 1500 }, reply: { tokens: 1500 } }
