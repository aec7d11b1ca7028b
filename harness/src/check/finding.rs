//! One fault of an engine, however many scenarios and hosts showed it.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Level;
use crate::contract::HostId;
use crate::rules::{Rule, Violation};
use crate::scenario::{Position, Scenario, Source};
use crate::trace::{Call, CallId, Event, Kind, Notice, Trace};

/// A rule that an engine broke. The strings may quote the engine. Secrets are redacted from them,
/// but they are not escaped for any output format.
#[derive(Debug, Clone)]
pub struct Finding {
    pub rule: &'static Rule,
    pub level: Level,
    /// A stable name for the kind of violation. The rule and the cause identify the finding.
    pub cause: String,
    /// The cause before its secrets were redacted. It is for matching, and is never written.
    pub(super) raw_cause: String,
    /// What happened.
    pub message: String,
    /// What to change.
    pub help: String,
    pub hosts: Vec<HostId>,
    /// The name of the scenario that showed it first.
    pub scenario: String,
    /// The names of the other scenarios that showed it.
    pub also_in: Vec<String>,
    /// The step at which the violation occurred. `None` for a fault in loading the plugin.
    pub step: Option<Excerpt>,
    /// The plugin's own code that threw, if any did.
    pub code: Option<CodePlace>,
    /// The lines that are likely to be wrong, if nothing threw. The likeliest is first.
    pub candidates: Vec<Candidate>,
    /// The call that it is about.
    pub(super) blamed: Option<CallId>,
    /// What the engine logged at that moment.
    pub logs: Vec<String>,
    /// The command that replays it.
    pub replay: String,
    /// Whether it showed again in a fresh process.
    pub confirmed: bool,
    /// Whether it was played again. A known finding is not, and an interrupt can prevent it.
    pub was_replayed: bool,
    /// Whether it depends on wall-clock time, so that a busy machine could have caused it.
    pub is_timed: bool,
    /// Each host and scenario that showed it.
    pub seen_in: BTreeSet<(HostId, String)>,
    /// The number of scenario runs that showed it.
    pub times_seen: usize,
    /// Whether it is an exit or a hang that caused other scenarios to be skipped.
    pub caused_skips: bool,
    /// The scenarios that show it now, but did not when its baseline entry was written.
    pub spread_to: Vec<String>,
    /// The level of its baseline entry, if the finding has become worse than that.
    pub worse_than: Option<Level>,
    /// Whether it would affect users only after the host stops bypassing the engine.
    pub behind_bypass: bool,
    /// The rule and the cause of the finding that this one probably follows from.
    pub follows_from: Option<(&'static str, String)>,
    /// Whether the baseline excuses it.
    pub baselined: bool,
    /// The smallest scenario known to show it.
    pub case: Scenario,
    /// The trace of `case`. Its texts are not cleaned for output: see [`super::Report::clean`].
    pub trace: Arc<Trace>,
    /// The index of the event in `trace` that shows it.
    pub event: Option<usize>,
}

/// What came of playing a violation's scenario again in a fresh process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Replay {
    Showed,
    DidNotShow,
    NotTried,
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

/// A line that may be the fault.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    /// Its column is 1, since only the line is known.
    pub place: CodePlace,
    pub reason: Suspicion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Suspicion {
    /// This `return` gave the failing call's answer, or a part of it.
    Returned,
    /// The failing call took this branch, and no earlier call of its method did.
    Branch,
}

impl Finding {
    /// Says whether the finding counts. One sighting is enough, unless the finding depends on
    /// wall-clock time: then it must be confirmed.
    pub fn is_established(&self) -> bool {
        self.confirmed || !self.is_timed
    }

    pub fn is_intermittent(&self) -> bool {
        self.is_established() && self.was_replayed && !self.confirmed
    }

    /// Says whether a baseline may excuse this finding. It may not if the fault leaves the rest of
    /// the engine unchecked.
    pub fn can_be_baselined(&self) -> bool {
        !self.rule.is_fatal() && !self.caused_skips
    }

    pub fn is_effect_of(&self, other: &Self) -> bool {
        self.follows_from
            .as_ref()
            .is_some_and(|(rule, cause)| (*rule, cause) == (other.rule.id, &other.cause))
    }

    /// Returns the call that shows the finding, or `None` if its event is not a call.
    pub fn call(&self) -> Option<&Call> {
        match &self.trace.events[self.event?].kind {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// Returns the call that the finding is about, also where its event is not a call.
    pub fn blamed_call(&self) -> Option<&Call> {
        self.trace.calls().map(|(_, call)| call).find(|call| Some(call.id) == self.blamed)
    }

    /// Says whether this is a failure of the author's own `expect` step.
    pub fn is_of_expectation(&self) -> bool {
        self.event.is_some_and(|at| {
            matches!(self.trace.events[at].kind, Kind::Notice(Notice::Expectation))
        })
    }

    /// Says whether a cause from a stored file is this finding's, with or without its secrets.
    pub fn has_cause(&self, cause: &str) -> bool {
        self.cause == cause || self.raw_cause == cause
    }

    pub(super) fn is_of(&self, violation: &Violation) -> bool {
        self.rule.id == violation.rule.id && self.raw_cause == violation.cause
    }
}

impl Excerpt {
    pub(super) fn of(source: &Source, event: &Event) -> Option<Self> {
        let at = *source.steps.get(event.step)?;
        Some(Self { path: source.path.clone(), text: source.text.clone(), at })
    }
}
