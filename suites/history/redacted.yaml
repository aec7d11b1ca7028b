version: 1
about: A turn holds made-up API keys. The transcript masks them, so the turn's two copies differ.
steps:
  - turn: {}
  - turn:
      user: Deploy with sk-EXAMPLEexampleEXAMPLEexampleEXAMPLEexample0001
      tools:
        - arguments: sk-EXAMPLEexampleEXAMPLEexampleEXAMPLEexample0001
          result: Rotated to sk-EXAMPLEexampleEXAMPLEexampleEXAMPLEexample0002
        - {}
      reply: The key is now sk-EXAMPLEexampleEXAMPLEexampleEXAMPLEexample0002
  - turn: { times: 3 }
