version: 1
about: Turns of different lengths, so that a window of any count of messages cuts at every place.
steps:
  - turn: { times: 8, tools: [{}] }
  - turn: { times: 8, tools: [{ parallel: 2 }] }
  - turn: { times: 9 }
  - turn: { times: 7, tools: [{}] }
  - turn: { times: 7, tools: [{ parallel: 2, says: small }] }
  - turn: { times: 5, tools: [{ parallel: 2 }, {}] }
  - turn: { times: 6 }
  - recall: {}
