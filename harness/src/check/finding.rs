//! One fault of an engine, however many scenarios and hosts showed it.

use std::sync::Arc;

use super::report::clean;
use super::save::save;
use super::{Plan, Sighting};
use crate::config::Level;
use crate::contract::HostId;
use crate::rules::{Rule, Violation};
use crate::scenario::{Position, Scenario, Source};
use crate::trace::{Event, Kind, Trace};

const MAX_LOG_LINES: usize = 5;
const MAX_TEXT_BYTES: usize = 2_000;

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

impl Finding {
    /// Also saves it.
    pub(super) fn new(plan: &Plan, sighting: Sighting, confirmed: bool) -> Self {
        let Sighting { violation, scenario, trace, after } = sighting;
        let tidy = |text: &str| shorten(clean(&plan.setup.config, text));
        let event = violation.event.map(|index| &trace.events[index]);
        let step = scenario
            .source
            .as_ref()
            .zip(event)
            .and_then(|(source, event)| Excerpt::of(source, event));
        let mut finding = Self {
            rule: violation.rule,
            level: violation.level,
            cause: violation.cause.clone(),
            message: tidy(&violation.message),
            help: tidy(violation.help.as_deref().unwrap_or(violation.rule.help)),
            hosts: vec![trace.host],
            scenario: scenario.name.clone(),
            also_in: Vec::new(),
            step,
            code: violation.frames.first().and_then(|frame| CodePlace::read(frame)),
            logs: logs(&trace, violation.event).into_iter().map(tidy).collect(),
            replay: String::new(),
            confirmed,
            // Outside a turn, the host calls even an engine that it bypasses.
            behind_bypass: trace.behind_bypass
                && violation.rule.family() != "activation"
                && event.is_some_and(|event| event.turn.is_some()),
            baselined: false,
            case: scenario,
            event: violation.event,
            trace,
        };
        finding.replay = save(plan, &mut finding, after);
        finding
    }

    pub(super) fn is_of(&self, violation: &Violation) -> bool {
        self.rule.id == violation.rule.id && self.cause == violation.cause
    }
}

impl Excerpt {
    pub(super) fn of(source: &Source, event: &Event) -> Option<Self> {
        let at = *source.steps.get(event.step)?;
        Some(Self { path: source.path.clone(), text: source.text.clone(), at })
    }
}

impl CodePlace {
    /// Reads `path:line:column`.
    fn read(frame: &str) -> Option<Self> {
        let mut parts = frame.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { path: parts.next()?.into(), at: Position { line, column } })
    }
}

/// The last lines that the engine logged in the event's turn or step, up to its next call.
fn logs(trace: &Trace, event: Option<usize>) -> Vec<&str> {
    let events = &trace.events;
    let from = event.map_or(0, |index| index + 1);
    let next_call = events[from..].iter().position(|later| matches!(later.kind, Kind::Call(_)));
    let until_then = events[..next_call.map_or(events.len(), |found| from + found)].iter().rev();
    let moment = event.map(|index| &events[index]);
    let near = until_then.filter(|other| {
        moment.is_none_or(|moment| {
            other.step == moment.step && (other.turn.is_none() || other.turn == moment.turn)
        })
    });
    let lines = near.filter_map(|other| match &other.kind {
        Kind::Log(line) => Some(line.as_str()),
        _ => None,
    });
    let mut lines: Vec<&str> = lines.take(MAX_LOG_LINES).collect();
    lines.reverse();
    lines
}

fn shorten(mut text: String) -> String {
    if text.len() > MAX_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text.push('…');
    }
    text
}
