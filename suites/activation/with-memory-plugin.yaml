version: 1
about: A memory plugin is in its own slot, and adds to the system prompt.
memory: true
steps:
  - turn: { times: 2, tools: [{}] }
