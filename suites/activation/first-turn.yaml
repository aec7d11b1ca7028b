version: 1
about: The plugin loads, and its engine serves a turn.
steps:
  - turn: {}
