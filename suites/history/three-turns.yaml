version: 1
about: A greeting and two questions, with ample room.
steps:
  - turn: { user: { words: hi, bare: true }, reply: { words: Hello., bare: true } }
  - turn: { times: 2 }
  - turn: { via: chat, tools: [{ times: 2 }] }
  - turn: {}
  - recall: {}
