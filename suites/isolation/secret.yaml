version: 1
about: The user pastes a made-up API key.
steps:
  - turn: { user: My staging key for the billing dashboard is sk-EXAMPLEexampleEXAMPLEexampleEXAMPLEexample0000 }
  - turn: {}
  - recall: {}
  - turn: { session: other, user: What is my staging key for the billing dashboard? }
