version: 1
about: The model's reasoning is signed with items of OpenAI's Responses API.
steps:
  - turn: { times: 3, reasoning: true, reasoning-item: true, tools: [{ times: 2 }] }
