version: 1
about: The provider reports far more tokens than the history holds, as with many tools. No summary can remove them.
steps:
  - turn: { times: 32, user: { tokens: 800 }, reply: { tokens: 800 } }
  - turn: { times: 6, usage: 62000 }
