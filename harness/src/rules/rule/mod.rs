//! The types for a rule and for its results on one trace.

mod circumstances;
mod ruling;

use schemars::JsonSchema;
use serde::Serialize;

pub(super) use self::ruling::Ruling;
use super::backends::Contact;
use super::excuses::{Excuse, ExcuseKind};
use super::view::TraceView;
use crate::config::{Config, Level, RuleSetting};

/// A rule's identity and its page in the manual.
#[derive(Debug)]
pub struct Rule {
    /// The id, as `family/name`. Ids are part of the public API.
    pub id: &'static str,
    /// The worst level that it reports.
    pub level: Level,
    /// What is wrong, in a few words.
    pub title: &'static str,
    /// How the fault harms users.
    pub harm: &'static str,
    /// What to change.
    pub help: &'static str,
    /// Why the host or a provider makes this a fault.
    pub reason: &'static str,
    /// An example in JavaScript that violates the rule.
    pub wrong: &'static str,
    /// The same example, corrected.
    pub right: &'static str,
    pub not_flagged: &'static [&'static str],
    pub effect: Effect,
    /// Whether the host's documentation requires this of an engine. If not, a violation on the
    /// `contract` profile is only advice.
    pub(super) required: bool,
    /// The kinds of failure that excuse a violation, if its call suffered one of them.
    pub(super) excuses: &'static [ExcuseKind],
    pub(super) check: fn(&TraceView<'_>, &mut Ruling),
}

/// What a violation does to the rest of the run, apart from being a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    /// There is no engine for the other rules to judge.
    NoEngine,
    /// The engine's process ends.
    ProcessEnds,
    /// The host uses the legacy engine instead, and commits no turn.
    Bypassed,
    /// The host cannot read the assembled context, and does not use it.
    ContextDiscarded,
}

/// The result of a rule. The variants are ordered: a rule's status for a whole run is the greatest
/// of its statuses in the scenarios.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Nothing that ran could have shown the fault.
    NotExercised,
    /// Given what the engine declares, it cannot have the fault on these hosts.
    NotApplicable,
    Passed,
    Failed,
}

/// One violation of a rule in one trace.
#[derive(Debug, Clone)]
pub struct Violation {
    pub rule: &'static Rule,
    pub level: Level,
    /// A stable name for the kind of violation. A rule and a cause identify a finding.
    pub cause: String,
    /// What happened.
    pub message: String,
    /// What to change, if there is more specific advice than the rule's help.
    pub help: Option<String>,
    /// The index of the event that shows it. `None` for a fault in loading.
    pub event: Option<usize>,
    /// The events in which a failure could excuse the violation. The default is `event` alone.
    pub rests_on: Vec<usize>,
    /// The id of the returned message that has the fault, if one has.
    pub faulty_message: Option<u64>,
    /// Frames in the plugin's files, innermost first, as `path:line:column`.
    pub frames: Vec<String>,
    /// Whether it depends on wall-clock time, so that a busy machine could have caused it.
    pub is_timed: bool,
}

/// The results of all rules on one trace.
#[derive(Debug, Clone, Default)]
pub struct Judgement {
    /// At most one violation for each rule and cause.
    pub violations: Vec<Violation>,
    pub statuses: Vec<RuleStatus>,
    pub excused: Vec<Excused>,
    pub contacts: Vec<Contact>,
}

/// Checks of one rule that count as not exercised, because their call suffered a failure.
#[derive(Debug, Clone, PartialEq)]
pub struct Excused {
    pub rule: &'static Rule,
    pub excuse: Excuse,
    /// Whether one of the checks had failed.
    pub hides_violation: bool,
}

/// Why a rule is not applicable or was not exercised. The variants are ordered by priority, and the
/// report shows the note with the highest.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Note {
    Default(String),
    Specific(String),
    Excused(String),
}

#[derive(Debug, Clone)]
pub struct RuleStatus {
    pub rule: &'static Rule,
    pub status: Status,
    pub note: Option<Note>,
}

impl Excused {
    /// Says whether a failed backend excused a violation, so that only a run with a working backend
    /// can tell whether the engine has the fault.
    pub fn is_inconclusive(&self) -> bool {
        self.hides_violation && self.excuse.kind() == ExcuseKind::FailedBackend
    }
}

impl Note {
    pub fn of(excuse: &Excuse) -> Self {
        Self::Excused(format!("excused, because {excuse}"))
    }

    pub fn text(&self) -> &str {
        let (Self::Default(text) | Self::Specific(text) | Self::Excused(text)) = self;
        text
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Rule {
    /// Says whether a violation leaves no engine for the other rules to judge.
    pub fn is_fatal(&self) -> bool {
        self.effect == Effect::NoEngine
    }

    /// Describes the failures that excuse a violation, if there are any.
    pub fn describe_excuses(&self) -> String {
        let describe = |kind: &ExcuseKind| match kind {
            ExcuseKind::FailedBackend => "a backend that never works",
            ExcuseKind::Outage => "a failure that the scenario injects",
            ExcuseKind::Kill => "a kill",
            ExcuseKind::Abort => "the host's abort",
        };
        Vec::from_iter(self.excuses.iter().map(describe)).join("; ")
    }

    pub fn is_on(&self, config: &Config) -> bool {
        config.rules.get(self.id) != Some(&RuleSetting::Off)
    }

    pub fn family(&self) -> &'static str {
        self.id.split_once('/').map_or(self.id, |(family, _)| family)
    }
}

impl Violation {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.rule.id == other.rule.id && self.cause == other.cause
    }

    pub(super) fn at_level(&mut self, level: Level) -> &mut Self {
        self.level = level;
        self
    }

    pub(super) fn resting_on(&mut self, events: impl IntoIterator<Item = usize>) -> &mut Self {
        self.rests_on = events.into_iter().collect();
        self
    }

    pub(super) fn timed(&mut self) -> &mut Self {
        self.is_timed = true;
        self
    }

    pub(super) fn with_help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }
}
