//! The steps of a scenario.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Expect, Fault, Interruption, Turn, Wait, is_default};
use crate::contract::Method;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::large_enum_variant, reason = "most steps are turns")]
pub enum Step {
    Turn(Turn),
    /// Turns of different sessions, at the same time.
    Together(Vec<Turn>),
    /// The user asks for a compaction.
    Compact(Compact),
    /// The user starts the session afresh.
    Reset(Reset),
    /// The user changes to a model with this context window.
    Window(u32),
    /// One small turn at each of a range of windows.
    Sweep(Sweep),
    /// The gateway stops cleanly and starts again.
    Restart,
    /// The gateway restarts within its process, as it does after a change of its configuration.
    Reload,
    /// The gateway is killed and starts again.
    Crash,
    /// Time passes, and the plugin's timers fire.
    Wait(Wait),
    /// A fault strikes during the next step.
    Fault(Fault),
    /// The plugin is uninstalled, which resets the context and memory slots.
    Uninstall,
    /// How the model answers the engine's own requests from now on.
    Summariser(SummariserMode),
    /// How a declared service answers from now on.
    Service(ServiceChange),
    /// The model calls one of the plugin's tools.
    Tool(ToolUse),
    /// The configured recall probe asks for the session's earlier turns.
    Recall(Probe),
    /// The host hands the session's whole history to `afterTurn` or ingest again. A host with durable
    /// turns never does, so there this step does nothing.
    Redeliver(Probe),
    /// Asserts on the last request to the model.
    Expect(Expect),
    /// One method is called with edited parameters, which a real host may never send.
    Call(RawCall),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Compact {
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub instructions: Option<String>,
    /// Whether the host's timeout fires, and aborts the signal, while the engine is at work.
    #[serde(skip_serializing_if = "is_default")]
    pub times_out: bool,
    /// Whether the slot names `legacy` for this compaction, so that the engine never sees it.
    #[serde(skip_serializing_if = "is_default")]
    pub unseen: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reset {
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
}

/// A series of turns over a range of windows. The provider accepts every request, so that no
/// compaction changes the history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sweep {
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<String>,
    /// The first window.
    pub from: u32,
    /// The last window.
    pub to: u32,
    /// How many windows there are, evenly spaced.
    pub turns: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SummariserMode {
    /// A short summary, which keeps the facts of the request. It takes about 2 virtual seconds.
    #[default]
    Good,
    Empty,
    /// The request's own text.
    Echo,
    /// Reasoning, and no answer.
    Reasoning,
    /// The provider fails: HTTP 500, and from `llm.complete` no text and `stopReason: "error"`.
    Error,
    /// The model has no valid key: HTTP 401, and `llm.complete` throws.
    Unavailable,
    /// The provider limits the rate: HTTP 429, and from `llm.complete` the same as `error`.
    RateLimited,
    /// Every third request fails as in `error`, and the others get a good answer.
    Flaky,
    /// The answer stops early, at the output limit, with `stopReason: "length"`.
    CutOff,
    /// A good answer, which ends with the closing tags of the engine's own wrapper.
    Awkward,
    /// A good answer, after reasoning in `<think>` tags. The host takes those out for `llm.complete`.
    TaggedReasoning,
    /// A good answer, in a code fence unless the request sets a format.
    Fenced,
    /// One sentence in which the model declines.
    Refusal,
    /// A good answer, after about 15 virtual seconds.
    Slow,
    /// No answer for 20 virtual minutes, or until the mode changes.
    Never,
}

impl SummariserMode {
    pub fn works(self) -> bool {
        matches!(
            self,
            Self::Good | Self::Awkward | Self::TaggedReasoning | Self::Fenced | Self::Slow
        )
    }

    /// Whether an engine that tries again gets a summary.
    pub fn can_work(self) -> bool {
        self.works() || self == Self::Flaky
    }

    /// Whether the provider answers with an error.
    pub fn fails(self) -> bool {
        matches!(self, Self::Error | Self::Unavailable | Self::RateLimited)
    }
}

impl Step {
    pub fn turns(&self) -> &[Turn] {
        match self {
            Self::Turn(turn) => std::slice::from_ref(turn),
            Self::Together(turns) => turns,
            _ => &[],
        }
    }

    /// Says whether the gateway stops and starts again in this step.
    pub fn restarts(&self) -> bool {
        matches!(self, Self::Restart | Self::Reload | Self::Crash)
    }

    /// Says whether the plugin's process is replaced, at this step or after its scenario.
    pub fn costs_a_process(&self) -> bool {
        let is_killed = |turn: &Turn| turn.interruption() == Some(Interruption::Kill);
        self.restarts() || matches!(self, Self::Fault(_)) || self.turns().iter().any(is_killed)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceChange {
    /// The service's name in the configuration. The default is every service.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    pub is: ServiceState,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ServiceState {
    #[default]
    Up,
    /// Each request takes 150 ms more.
    Slow,
    /// Each connection is reset.
    Down,
    /// HTTP 401.
    Unauthorized,
    /// HTTP 429.
    RateLimited,
    /// HTTP 500.
    Error,
    /// HTTP 503.
    Unavailable,
    /// The service does its work, and a page of HTML comes in place of its answer.
    Garbled,
    /// A request gets no answer, and its connection is reset after four virtual minutes.
    Silent,
}

impl ServiceState {
    /// How long a silent service keeps a request waiting. Node's `fetch` gives up after five minutes.
    pub const SILENCE: Duration = Duration::from_mins(4);

    pub fn works(self) -> bool {
        matches!(self, Self::Up | Self::Slow)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolUse {
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<String>,
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub arguments: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Probe {
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
}

/// A call on a new instance, with the parameters that the host would send now, then edited.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawCall {
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<String>,
    pub method: Method,
    /// Values to put at JSON pointers, such as `/tokenBudget` or `/messages/0/role`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub set: BTreeMap<String, Value>,
    /// JSON pointers of fields to leave out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remove: Vec<String>,
}
