version: 1
about: Two people write in one chat, and the host stores who sent each message.
steps:
  - turn: { session: "telegram:group:6", sender: Sender-Two, user: the orchard irrigation schedule }
  - turn: { session: "telegram:group:7", sender: Sender-One }
  - turn: { session: "telegram:group:7", sender: Sender-Two, tools: [{}] }
  - turn: { session: "telegram:group:7", sender: Sender-One, user: the orchard irrigation schedule }
