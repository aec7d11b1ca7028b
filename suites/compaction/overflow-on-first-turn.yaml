version: 1
about: The provider refuses the first request, before anything is committed.
steps:
  - turn: { user: medium, fail: overflow }
  - turn: {}
