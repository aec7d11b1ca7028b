//! What the recorder in the gateway's process tells us.

use serde::Deserialize;
use serde_json::Value;

use crate::contract::Method;
use crate::trace::{CallId, CallbackName, Incident, InstanceId, Notice, Thrown};

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Report {
    /// The answer to one of our commands.
    Done {
        id: u64,
        #[serde(default)]
        result: Value,
    },
    /// The plugin has finished its full registration.
    Registered {
        engines: Vec<String>,
        tools: Vec<String>,
        hooks: Vec<String>,
    },
    Call {
        id: CallId,
        instance: Option<InstanceId>,
        method: Method,
        params: Value,
    },
    Answer {
        id: CallId,
        answer: Result<Value, Thrown>,
        edits: Vec<(Value, Value)>,
        millis: f64,
    },
    /// The host fired the abort signal of this call.
    Aborted {
        id: CallId,
    },
    Callback {
        id: CallId,
        during: Option<CallId>,
        name: CallbackName,
        params: Value,
    },
    CallbackAnswer {
        id: CallId,
        answer: Result<Value, Thrown>,
    },
    /// The built-in compaction shortened a transcript.
    Compacted,
    /// A child process left the gateway's process group.
    Detached {
        leader: i32,
    },
    Incident {
        during: Option<CallId>,
        incident: Incident,
    },
    Output {
        during: Option<CallId>,
        text: String,
        by_plugin: bool,
    },
}

/// Returns the notice that a line of the host's log announces, if any.
pub fn notice(line: &str) -> Option<Notice> {
    let (_, said) = line.split_once("[context-engine]")?;
    if said.contains("for this logical turn") {
        Some(Notice::Degraded)
    } else if said.contains("advancement remains queued") {
        Some(Notice::CommitQueued)
    } else if said.contains("quarantining it") {
        let (name, _) = said.split_once("failed during ")?.1.split_once(':')?;
        // Resolving and validating an engine are not methods, so they count as the factory.
        let operation = serde_json::from_value(name.into()).unwrap_or(Method::Factory);
        Some(Notice::Quarantined { operation })
    } else {
        None
    }
}
