//! What the host calls a scenario's sessions.

const DEFAULT_AGENT: &str = "main";

/// Splits a session's name, which is `name` or `agent/name`, into the agent and the rest.
pub fn split_name(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or((DEFAULT_AGENT, name))
}

/// Returns the session key. The nonce keeps it apart from those of other scenarios in the same
/// process.
pub fn session_key(name: &str, nonce: u32) -> String {
    let (agent, rest) = split_name(name);
    format!("agent:{agent}:{rest}-{nonce:06}")
}
