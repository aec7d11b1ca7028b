version: 1
about: The model polls a tool that gives the same answer, and the user says "continue" again and again.
steps:
  - turn: {}
  - turn:
      tools: [{ times: 4, arguments: { words: status, bare: true }, result: { words: pending, bare: true } }]
  - turn: { times: 8, user: { words: continue, bare: true } }
  - turn: {}
