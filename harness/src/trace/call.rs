//! Calls into the plugin, and the plugin's calls back.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::{Message, Method, Payload};

/// Chosen by the host, and unique within one process of the plugin.
pub type CallId = u64;

/// Chosen by the host when it calls the factory, and unique within one process of the plugin.
pub type InstanceId = u64;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub id: CallId,
    /// `None` for hooks and tools, which belong to the plugin.
    pub instance: Option<InstanceId>,
    pub method: Method,
    /// What the engine was given, after `acceptedHostParams`.
    pub params: Payload,
    /// What the engine really answered, even where the scenario then loses the answer.
    pub answer: Answer,
    pub edits: Vec<Edit>,
    /// The duration of the call, on the wall clock.
    pub elapsed: Duration,
    /// The virtual time that passed, in the engine's timers or while it awaited the model.
    pub waited: Duration,
    /// How long the call ran on after the host aborted its signal, if the host did.
    pub after_abort: Option<Duration>,
    /// Whether a `call` step made the call, with parameters that a real host may never send.
    pub raw: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Answer {
    Returned(Payload),
    Threw(Thrown),
    /// It did not settle within this deadline, and the process was killed.
    Stalled(Duration),
    /// The process ended, or broke the protocol, in this way.
    Lost(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thrown {
    /// The error's name, such as `TypeError`.
    pub name: String,
    pub message: String,
    /// The stack's frames in the plugin's own files, innermost first, as `path:line:column`. Paths
    /// are relative to the plugin's folder.
    pub frames: Vec<String>,
    /// The code at the innermost of those frames, if its source can be read.
    pub site: Option<ThrowSite>,
}

/// Identifies a place in the plugin's code without its file or its line number.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThrowSite {
    /// Empty for an anonymous function.
    pub function: String,
    /// The text of the line, without white space.
    pub code: String,
}

/// A message among the parameters that the engine changed in place.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    pub before: Message,
    pub after: Message,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Callback {
    pub name: CallbackName,
    pub params: Value,
    /// What the host answered, or the message of the error that it threw.
    pub answer: Result<Value, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallbackName {
    /// `runtimeContext.llm.complete` and `api.runtime.llm.complete`.
    #[serde(rename = "llm.complete")]
    Complete,
    /// `delegateCompactionToRuntime`.
    #[serde(rename = "compaction.delegate")]
    Delegate,
    /// `readVisibleSessionTranscriptMessageEntries`.
    #[serde(rename = "transcript.read")]
    Read,
    /// `readSessionTranscriptVisibleMessageDelta`.
    #[serde(rename = "transcript.delta")]
    Delta,
    /// `runtimeContext.rewriteTranscriptEntries`.
    #[serde(rename = "transcript.rewrite")]
    Rewrite,
}

impl Call {
    pub fn returned(&self) -> Option<&Payload> {
        match &self.answer {
            Answer::Returned(result) => Some(result),
            _ => None,
        }
    }
}

impl std::fmt::Display for Thrown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.name.as_str() {
            "" => f.write_str(&self.message),
            name => write!(f, "{name}: {}", self.message),
        }
    }
}
