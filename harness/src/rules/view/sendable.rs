//! Which edits to a call's parameters give input that a host really sends.

use serde_json::Value;

use crate::contract::{Method, js};
use crate::scenario::RawCall;

/// Says whether a supported host could send the parameters of this `call` step. An edit that is not
/// known to be possible counts as impossible.
pub fn is_sendable(call: &RawCall) -> bool {
    let may_be_absent = |pointer: &String| may_be_absent(call.method, pointer);
    let may_be_set = |(pointer, value): (&String, &Value)| {
        may_hold(call.method, pointer, value) || js::is_undefined(value) && may_be_absent(pointer)
    };
    call.remove.iter().all(may_be_absent) && call.set.iter().all(may_be_set)
}

fn may_be_absent(method: Method, pointer: &str) -> bool {
    matches!(
        (method, pointer),
        (Method::Assemble, "/runtimeContext" | "/prompt" | "/availableTools")
            | (Method::Compact, "/currentTokenCount" | "/customInstructions")
            | (Method::Maintain, "/runtimeSettings" | "/abortSignal")
            | (Method::Factory, "/agentDir" | "/workspaceDir")
            | (Method::PrepareSubagentSpawn, "/parentSessionId" | "/childSessionId" | "/ttlMs")
    )
}

fn may_hold(method: Method, pointer: &str, value: &Value) -> bool {
    let is_count =
        |least| value.as_u64().is_some_and(|count| (least..=10_000_000).contains(&count));
    match (method, pointer) {
        (Method::Assemble, "/tokenBudget") => is_count(1),
        (Method::Compact, "/tokenBudget") => is_count(4_000),
        (Method::Compact, "/currentTokenCount") => is_count(1),
        (Method::Assemble, "/prompt") | (Method::Compact, "/customInstructions") => {
            value.is_string()
        }
        (Method::Assemble, "/messages") => {
            value.as_array().is_some_and(|all| all.iter().all(is_host_made))
        }
        _ => false,
    }
}

/// Says whether a host could write this message without a model: it is a user's message or one of
/// the host's own records.
fn is_host_made(message: &Value) -> bool {
    let has_text = |keys: &[&str]| keys.iter().all(|key| message[key].is_string());
    let is_whole = match message["role"].as_str() {
        Some("user") => has_text(&["content"]),
        Some("custom") => has_text(&["customType", "content"]) && message["display"].is_boolean(),
        Some("compactionSummary") => has_text(&["summary"]) && message["tokensBefore"].is_u64(),
        Some("branchSummary") => has_text(&["summary", "fromId"]),
        Some("bashExecution") => has_text(&["command", "output"]) && message["exitCode"].is_u64(),
        _ => false,
    };
    is_whole && message["timestamp"].is_u64()
}
