//! A trace, read once into the things that rules talk about.

mod assembly;
mod commit;
mod compaction;
mod conditions;
pub mod dialogue;
pub mod sendable;

pub use self::assembly::Assembly;
pub use self::commit::Commit;
pub use self::compaction::Compaction;
use self::conditions::Conditions;
use super::Violation;
use crate::config::{Config, Intent};
use crate::contract::{Instance, Marker, Method};
use crate::scenario::script::{Action, Script, ScriptedTurn};
use crate::scenario::{RawCall, Step};
use crate::trace::{Call, Event, Incident, Kind, Trace};

pub struct Case<'a> {
    pub trace: &'a Trace,
    pub script: &'a Script,
    pub config: &'a Config,
    pub intent: &'a Intent,
    /// The events before the first `call` step. After one, what the engine should hold is unknown.
    pub events: &'a [Event],
    /// The first valid instance that the factory gave.
    pub engine: Option<Instance>,
    /// Each `assemble` that answered with a list of messages.
    pub assemblies: Vec<Assembly<'a>>,
    pub compactions: Vec<Compaction<'a>>,
    pub commits: Vec<Commit<'a>>,
    conditions: Vec<Conditions>,
}

/// A call, and where it stands in the trace.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub index: usize,
    pub event: &'a Event,
    pub call: &'a Call,
}

impl<'a> Case<'a> {
    pub fn new(trace: &'a Trace, config: &'a Config) -> Self {
        let first_raw = calls(&trace.events).find(|placed| placed.call.raw);
        let events = &trace.events[..first_raw.map_or(trace.events.len(), |placed| placed.index)];
        let instances = calls(events).filter(|placed| placed.call.method == Method::Factory);
        let mut instances =
            instances.filter_map(|placed| Instance::read(&placed.call.returned()?.value));
        let assemblies = Assembly::all(events, &trace.script);
        Self {
            trace,
            script: &trace.script,
            config,
            intent: &config.intent,
            events,
            engine: instances.find(|instance| instance.missing_members().is_empty()),
            compactions: Compaction::all(events, &assemblies),
            assemblies,
            commits: Commit::all(events),
            conditions: Conditions::by_step(&trace.script),
        }
    }

    /// The calls of one method among [`Case::events`].
    pub fn calls_of(&self, method: Method) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        calls(self.events).filter(move |placed| placed.call.method == method)
    }

    /// Every call, those of and after `call` steps included.
    pub fn all_calls(&self) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        calls(&self.trace.events)
    }

    pub fn incidents(&self) -> impl Iterator<Item = (usize, &'a Incident)> + use<'a> {
        self.trace.events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
            Kind::Incident(incident) => Some((index, incident)),
            _ => None,
        })
    }

    /// Marks a rule about the process as exercised, if the engine ran at all.
    pub fn engine_ran(&self) -> bool {
        self.all_calls().any(|placed| placed.call.method != Method::Factory)
    }

    /// The first turn that holds a marked text.
    pub fn turn_of(&self, marker: Marker) -> Option<&'a ScriptedTurn> {
        Some(&self.script.turns[*self.script.block(marker)?.turns.first()?])
    }

    /// Whether the author says that the engine does not keep this session.
    pub fn is_excluded(&self, session: &str) -> bool {
        let (agent, name) = session.split_once('/').unwrap_or(("main", session));
        let key = format!("agent:{agent}:{name}:");
        self.intent.excludes_keys.iter().any(|part| key.contains(&part.to_lowercase()))
    }

    /// Whether anything compacted the session between two events.
    pub fn compacted_between(&self, session: &str, from: usize, to: usize) -> bool {
        self.compactions.iter().any(|c| c.session == session && (from..to).contains(&c.index))
    }

    /// The `call` step that an event belongs to.
    pub fn raw_call_at(&self, event: &Event) -> Option<&'a RawCall> {
        self.script.acts.iter().find_map(|act| match &act.action {
            Action::Other(Step::Call(call)) if act.step == event.step => Some(call),
            _ => None,
        })
    }

    /// Says of a breach during a `call` step whether a host would send such input.
    pub fn name_the_input(&self, violation: &mut Violation) {
        let event = violation.event.map(|index| &self.trace.events[index]);
        let Some(call) = event.and_then(|event| self.raw_call_at(event)) else { return };
        if sendable::is_sendable(call) {
            violation.message.push_str(" (on input that a host does send)");
        } else {
            violation.message.push_str(" (on malformed input that no host sends)");
            violation.cause.push_str(", on malformed input");
        }
    }
}

fn calls(events: &[Event]) -> impl Iterator<Item = Placed<'_>> {
    events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
        Kind::Call(call) => Some(Placed { index, event, call }),
        _ => None,
    })
}

fn session_of(event: &Event) -> &str {
    event.session.as_deref().unwrap_or_default()
}
