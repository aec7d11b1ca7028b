//! Makes a finding of a sighting: redacts and shortens its texts, and saves its scenario.

use std::collections::BTreeSet;

use super::finding::Replay;
use super::locate::call_behind;
use super::save::save;
use super::{CodePlace, Excerpt, Finding, Origin, Plan, Sighting, redact};
use crate::host::Setup;
use crate::rules::Effect;
use crate::scenario::Position;
use crate::trace::{Event, Kind, Trace};

const MAX_LOG_LINES: usize = 5;
const MAX_TEXT_BYTES: usize = 2_000;

impl Finding {
    /// Creates a finding from a sighting, and saves it if `origin` has a folder for findings.
    pub(super) fn new(setup: &Setup, origin: &Origin, sighting: Sighting, replay: Replay) -> Self {
        let Sighting { violation, scenario, trace, after } = sighting;
        let all_secrets = &setup.config.secrets;
        let secrets = all_secrets.except_names(redact::backend_names(&trace));
        let tidy = |text: &str| shorten(redact::clean(&secrets, text));
        let event = violation.event.map(|index| &trace.events[index]);
        let step = scenario
            .source
            .as_ref()
            .zip(event)
            .and_then(|(source, event)| Excerpt::of(source, event));
        let mut finding = Self {
            rule: violation.rule,
            level: violation.level,
            cause: redact::cause(&violation, &trace, all_secrets),
            raw_cause: violation.cause.clone(),
            message: tidy(&violation.message),
            help: tidy(violation.help.as_deref().unwrap_or(violation.rule.help)),
            hosts: vec![trace.host],
            scenario: scenario.name.clone(),
            also_in: Vec::new(),
            step,
            code: violation.frames.first().and_then(|frame| CodePlace::read(frame)),
            candidates: Vec::new(),
            blamed: call_behind(&trace, &violation).map(|call| call.id),
            logs: logs(&trace, violation.event).into_iter().map(tidy).collect(),
            replay: String::new(),
            confirmed: replay == Replay::Showed,
            was_replayed: replay != Replay::NotTried,
            is_timed: violation.is_timed,
            seen_in: BTreeSet::from([(trace.host, scenario.name.clone())]),
            times_seen: 1,
            caused_skips: false,
            spread_to: Vec::new(),
            worse_than: None,
            behind_bypass: trace.behind_bypass
                && violation.event.is_some()
                && violation.rule.effect != Effect::Bypassed,
            follows_from: None,
            baselined: false,
            case: scenario,
            event: violation.event,
            trace,
        };
        finding.replay = save(setup, origin, &mut finding, after);
        finding
    }

    /// Creates a finding that is neither played again nor saved.
    pub fn unreplayed(plan: &Plan, sighting: Sighting) -> Self {
        let origin = Origin { findings: None, ..plan.origin.clone() };
        Self::new(&plan.setup, &origin, sighting, Replay::NotTried)
    }
}

impl CodePlace {
    /// Parses a stack frame of the form `path:line:column`.
    fn read(frame: &str) -> Option<Self> {
        let mut parts = frame.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { path: parts.next()?.into(), at: Position { line, column } })
    }
}

/// Returns the last lines that the event's call logged. If there are none, or the event has no
/// call, returns the last lines logged earlier in the same turn or step.
fn logs(trace: &Trace, event: Option<usize>) -> Vec<&str> {
    let events = &trace.events;
    let moment = event.map(|index| &events[index]);
    let call = moment.and_then(|moment| match &moment.kind {
        Kind::Call(call) => Some(call.id),
        _ => moment.caused_by,
    });
    let own = last_lines(events.iter().filter(|other| call.is_some() && other.caused_by == call));
    if !own.is_empty() {
        return own;
    }
    last_lines(events[..event.unwrap_or(events.len())].iter().filter(|other| {
        moment.is_none_or(|moment| {
            other.step == moment.step && (other.turn.is_none() || other.turn == moment.turn)
        })
    }))
}

fn last_lines<'a>(events: impl DoubleEndedIterator<Item = &'a Event>) -> Vec<&'a str> {
    let lines = events.rev().filter_map(|other| match &other.kind {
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
