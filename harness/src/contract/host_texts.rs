//! Texts that the host itself writes into a conversation.

/// What the transcript holds in place of a heartbeat's prompt.
pub const HEARTBEAT_POLL: &str = "[OpenClaw heartbeat poll]";
/// The reply that hides a heartbeat from later requests.
pub const HEARTBEAT_ACK: &str = "HEARTBEAT_OK";
/// The reply with which the model declines to answer.
pub const SILENT_REPLY: &str = "NO_REPLY";
/// The start of the message that ends each request on some hosts.
pub const RUNTIME_CONTEXT_START: &str = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>";
