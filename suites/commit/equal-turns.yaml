version: 1
about: Turns with equal text are separate turns.
steps:
  - turn: {}
  - turn: { times: 3, user: { words: continue, label: again }, reply: { words: Done., label: done } }
  - turn: { user: { words: continue, label: again } }
  - turn: { times: 2 }
  - recall: {}
