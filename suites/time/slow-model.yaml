version: 1
about: The engine meets a long history while the model takes 15 s for each answer.
steps:
  - turn: { times: 60, unseen: true, user: { tokens: 1500 }, reply: { tokens: 1500 } }
  - summariser: slow
  - turn: { times: 3, usage: 20000 }
