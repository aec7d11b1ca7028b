//! What the formats of all providers have in common.

use serde_json::Value;

use super::summariser::Summary;

pub const DEFAULT_MODEL: &str = "scripted";

/// The id of the one tool call that an answer can hold.
pub const CALL_ID: &str = "call_scripted";

pub enum ApiError {
    BadRequest(String),
    NotFound(String),
    Model(String),
}

/// A chat request and its answer, in neither provider's format.
pub struct Chat {
    pub model: String,
    pub answer: Summary,
    /// The tool that the answer calls. Its text is then the call's arguments.
    pub tool: Option<String>,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

pub fn max_tokens_of(request: &Value) -> Option<u64> {
    let names = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
    names.into_iter().find_map(|name| request[name].as_u64())
}

pub fn model_of(request: &Value) -> &str {
    request["model"].as_str().unwrap_or(DEFAULT_MODEL)
}

/// Formats a server-sent event that is named after its `type` field.
pub fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
}
