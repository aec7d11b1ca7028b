version: 1
about: Once the plugin is uninstalled, the session goes on under legacy.
steps:
  - turn: { times: 2 }
  - uninstall
  - turn: {}
