version: 1
about: The reported usage is high although the history is short, so there is nothing to compact.
steps:
  - turn: { via: chat }
  - turn: { via: chat, usage: 60000 }
  - turn: { times: 2, via: chat }
