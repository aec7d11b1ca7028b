//! One stored message of a transcript.

use crate::contract::Message;

pub struct Entry {
    pub id: String,
    pub parent: Option<String>,
    /// The entry's sequence number among all the session's events, not only its messages.
    pub seq: u64,
    pub message: Message,
    /// The host's context message that follows this one in the history. No reader or commit shows it.
    pub runtime_context: Option<Message>,
}
