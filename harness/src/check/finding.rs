//! One fault of an engine, however many scenarios and hosts showed it.

use std::sync::Arc;

use crate::config::Level;
use crate::contract::HostId;
use crate::rules::Rule;
use crate::scenario::{Position, Scenario};
use crate::trace::Trace;

/// Its strings may quote the engine. They hold no secrets, but are not escaped for any medium.
#[derive(Debug, Clone)]
pub struct Finding {
    pub rule: &'static Rule,
    pub level: Level,
    /// A stable name for the kind of breach. With the rule, it is the finding's identity.
    pub cause: String,
    /// What happened.
    pub message: String,
    /// What to change.
    pub help: String,
    pub hosts: Vec<HostId>,
    /// The name of the scenario that showed it first.
    pub scenario: String,
    /// The names of the other scenarios that showed it.
    pub also_in: Vec<String>,
    /// The step at which it showed. `None` for a fault in loading.
    pub step: Option<Excerpt>,
    /// The plugin's own code that threw, if any did.
    pub code: Option<CodePlace>,
    /// What the engine logged at that moment.
    pub logs: Vec<String>,
    /// The command that replays it.
    pub replay: String,
    /// Whether it showed again in a fresh process. If not, it does not fail the run.
    pub confirmed: bool,
    /// Whether users meet it only once the host stops bypassing the engine.
    pub behind_bypass: bool,
    /// Whether the baseline excuses it.
    pub baselined: bool,
    /// The smallest scenario known to show it.
    pub case: Scenario,
    /// What happened in `case`. Its texts are as the engine gave them: see [`super::Report::clean`].
    pub trace: Arc<Trace>,
    /// The index of the event in `trace` that shows it.
    pub event: Option<usize>,
}

/// A place in a scenario file.
#[derive(Debug, Clone)]
pub struct Excerpt {
    pub path: String,
    pub text: Arc<str>,
    pub at: Position,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CodePlace {
    /// Relative to the plugin's folder.
    pub path: String,
    pub at: Position,
}
