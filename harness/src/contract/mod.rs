//! The data that OpenClaw and a context engine exchange, and its size in tokens.

mod api;
pub mod api_key;
mod capability;
mod compaction;
pub mod fact;
mod host_id;
mod host_texts;
mod info;
pub mod js;
mod marker;
mod message;
mod method;
mod payload;
mod profile_file;
mod sharing;
mod text_size;
pub mod tokens;
mod versions;

pub use api::Api;
pub use capability::{Capability, Operation, Requirement, Runtime};
pub use compaction::{CompactResult, MAX_OVERFLOW_COMPACTIONS, Trigger};
pub use host_id::{HostId, Release};
pub use host_texts::{HEARTBEAT_ACK, HEARTBEAT_POLL, RUNTIME_CONTEXT_START, SILENT_REPLY};
pub use info::{HOST_PARAMS, Instance};
pub use marker::{Edge, Marker, MarkerMatch};
pub use message::{Message, Role, ToolCall};
pub use method::{Method, NOT_AUTHORIZED};
pub use payload::Payload;
pub use sharing::sharing_messages;
pub use versions::version_numbers;

/// The id of the engine that is built into the host.
pub const LEGACY: &str = "legacy";

/// Zeroes the nonce of every marker and fact, so that two executions read alike.
pub fn zero_nonces(text: &str) -> String {
    fact::normalise(&marker::normalise(text))
}
