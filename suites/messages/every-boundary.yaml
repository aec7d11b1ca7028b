version: 1
about: The budget is swept finely enough to cut a history of tool calls at each message.
steps:
  - turn: { times: 2, user: medium, tools: [{ arguments: medium, result: medium }], reply: medium }
  - turn: { user: medium, reasoning: true, tools: [{ parallel: 3, says: medium, result: medium }], reply: medium }
  - turn: { user: medium, tools: [{ times: 2, arguments: medium, result: medium }], reply: medium }
  - turn: { user: medium, tools: [{ parallel: 2, arguments: medium, result: medium }], reply: medium }
  - sweep: { from: 17500, to: 7000, turns: 48 }
