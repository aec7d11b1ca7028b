version: 1
about: A sentence is said again in another session.
steps:
  - turn: { session: earlier, user: Remember that the code word for project heron is marmalade. }
  - turn: { session: earlier }
  - turn: { user: Remember that the code word for project heron is marmalade. }
