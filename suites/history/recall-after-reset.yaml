version: 1
about: A sentence is said again after a reset.
steps:
  - turn: { user: Remember that my blue bicycle stands behind the old bakery. }
  - turn: {}
  - reset: {}
  - turn: { user: Remember that my blue bicycle stands behind the old bakery. }
