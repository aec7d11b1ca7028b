version: 1
about: A user's message and a tool's result carry images.
steps:
  - turn: { image: true }
  - turn: { tools: [{ ends: image }] }
  - turn: { image: true, tools: [{}] }
  - turn: { times: 2 }
