//! Lifecycles as people write them, and the concrete turns that they stand for.

mod add_questions;
mod builtin;
mod expand;
mod expect;
mod fault;
mod file;
mod filler;
pub mod keys;
pub mod limits;
mod model;
mod options;
mod question;
pub mod script;
mod seed;
mod step;
mod text;
mod turn;
mod twin;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::builtin::{builtin, builtin_suites, workloads};
pub use self::expect::{Expect, Phrases};
pub use self::fault::{Fault, FaultKind, Wait};
pub use self::file::{Position, ReadError, Source};
pub use self::filler::fill;
pub use self::model::Model;
pub use self::options::merge_options;
pub use self::question::{Question, QuestionKind};
pub use self::seed::SeededRandom;
pub use self::step::{
    Compact, Probe, RawCall, Reset, ServiceChange, ServiceState, Step, SummariserMode, Sweep,
    ToolUse,
};
pub use self::text::{Filler, Size, Text, TextSpec};
pub use self::turn::{
    CallSpec, CommitFault, ContextMode, EndReason, Failure, Interruption, ReplyEnd, Round, Spawn,
    ToolResult, Turn, Via,
};
use crate::contract::{Api, HostId, Runtime};

/// The version of the scenario format that this release writes.
pub const VERSION: u32 = 1;
pub const DEFAULT_WINDOW: u32 = 64_000;
pub const DEFAULT_PROVIDER: &str = "mock";
pub const DEFAULT_SESSION: &str = "main";

/// A lifecycle to drive an engine through.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Scenario {
    /// The version of this format: 1.
    #[serde(default = "current_version")]
    pub version: u32,
    /// The name in reports. The default is the file's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// What the scenario is for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub about: String,
    /// What a saved finding replays. Only `ctxcheck replay` reads it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub finding: Option<Provenance>,
    /// The model's context window at the start, in tokens. The default is 64,000.
    #[serde(default, skip_serializing_if = "is_default")]
    pub window: Option<u32>,
    /// The model's API. It decides the form of the messages, and which provider's rules a request
    /// must meet. Without it, a request must meet those of every provider.
    #[serde(default, skip_serializing_if = "is_default")]
    pub api: Option<Api>,
    /// The model's id, as the engine is told it. The default follows from `api`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// The model's provider, as the engine is told it. The default follows from `api`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider: Option<String>,
    /// The runtime of every turn. The default is the first that meets the engine's requirements.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runtime: Option<Runtime>,
    /// The plugin's options in this scenario, on top of those in the configuration.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Map<String, Value>,
    /// Options that ctxcheck chose from `configSchema`. With these the plugin gets no
    /// `network.allow` or `files.allow-write`, and is judged only for what no option can mean.
    #[serde(default, skip_serializing_if = "is_default")]
    pub varied_options: Map<String, Value>,
    /// Whether the outcome must be the same without the restarts, the retried commits, the other
    /// sessions and the old formats.
    #[serde(default, skip_serializing_if = "is_default")]
    pub twin: bool,
    /// Whether a memory plugin is in the memory slot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: bool,
    /// Whether the host prunes old tool results from each request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pruning: bool,
    /// Whether each step begins without waiting for the model to answer the engine's background work.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hurried: bool,
    /// Decides the ids, the markers, the model's delays and the plugin's random numbers. The default
    /// follows from the name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seed: Option<u32>,
    /// Whether a finding is shrunk to a few steps, in place of pointing at a line of this file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shrink: bool,
    pub steps: Vec<Step>,
    /// Where the scenario was read from, if it was.
    #[serde(skip)]
    pub source: Option<Source>,
}

/// The finding that a saved scenario shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Provenance {
    pub rule: String,
    pub cause: String,
    pub hosts: Vec<HostId>,
    /// The plugin that was checked, as the command line named it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<String>,
    /// The configuration files that were given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub config: Vec<String>,
    /// Scenarios that must run first in the same process.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<Scenario>,
}

impl Scenario {
    /// Returns the scenarios that one process must play to reproduce a saved finding, with this one
    /// last.
    pub fn with_forerunners(self) -> Vec<Self> {
        let earlier = self.finding.as_ref().map(|finding| finding.after.clone());
        earlier.into_iter().flatten().chain([self]).collect()
    }

    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.steps.iter().filter_map(|step| match step {
            Step::Fault(fault) => Some(fault),
            _ => None,
        })
    }

    /// Returns the same steps, with faults that never strike.
    pub fn without_faults(&self) -> Self {
        let mut control = self.clone();
        for step in &mut control.steps {
            if let Step::Fault(fault) = step {
                *fault = Fault { first_start: fault.empties_state(), ..Fault::default() };
            }
        }
        control
    }

    /// Says whether the scenario was read from one of the user's files.
    pub fn is_authors(&self) -> bool {
        self.source.as_ref().is_some_and(|source| !source.is_builtin)
    }

    /// Returns the suite: the part of the scenario's name before the slash.
    pub fn suite(&self) -> Option<&str> {
        self.name.split_once('/').map(|(suite, _)| suite)
    }

    pub fn new(name: impl Into<String>, steps: Vec<Step>) -> Self {
        Self {
            version: VERSION,
            name: name.into(),
            about: String::new(),
            finding: None,
            window: None,
            api: None,
            model: None,
            provider: None,
            options: Map::new(),
            varied_options: Map::new(),
            twin: false,
            shrink: false,
            runtime: None,
            memory: false,
            pruning: false,
            hurried: false,
            seed: None,
            steps,
            source: None,
        }
    }
}

fn current_version() -> u32 {
    VERSION
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
