version: 1
about: A coding session of 36 turns, in which tool results make up most of the history.
steps:
  - &task
    turn:
      times: 9
      user: { tokens: 80 }
      reply: { tokens: 250 }
      tools:
        - { name: read, parallel: 2, says: small, result: { tokens: 1100 } }
        - { name: edit, times: 2, arguments: { tokens: 350 } }
        - { name: exec, ends: error, result: { tokens: 500, of: lines } }
        - { name: edit, arguments: { tokens: 150 } }
        - { name: exec, result: { tokens: 200, of: lines } }
  - &question
    turn: { times: 3, user: { tokens: 40 }, reply: { tokens: 200 } }
  - wait: { minutes: 15 }
  - *task
  - *question
  - *task
  - *question
