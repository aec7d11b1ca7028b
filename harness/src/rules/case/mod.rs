//! Parses a trace once into what the rules check: assemblies, compactions and commits.

mod assembly;
mod commit;
mod compaction;
mod conditions;
mod continuity;
pub mod dialogue;
mod errors;
mod facts;
mod feeding;
mod memory;
mod provenance;
mod retention;
pub mod sendable;

use std::cell::OnceCell;
use std::collections::HashMap;

pub use self::assembly::{Assembly, last_turn};
pub use self::commit::Commit;
pub use self::compaction::Compaction;
use self::conditions::Conditions;
pub use self::errors::{error_cause, throw_cause};
pub use self::facts::{FactCounts, Reach};
use self::memory::Memory;
pub use self::memory::Reason;
pub use self::provenance::Relation;
pub use self::retention::{Retention, Tallied};
use super::backends::{self, Contact};
use super::excuses::{Excuse, ExcuseKind, Excuses};
use super::{Ruling, Violation};
use crate::backend::MODEL;
use crate::config::{Config, Intent, Level};
use crate::contract::{Instance, Marker, Message, Method};
use crate::scenario::script::{Action, Script, ScriptedTurn};
use crate::scenario::{FaultKind, RawCall, Step, keys};
use crate::trace::{Call, CallId, Completion, Delivery, Event, Incident, Kind, Notice, Trace};

pub struct Case<'a> {
    pub trace: &'a Trace,
    pub script: &'a Script,
    pub config: &'a Config,
    pub intent: &'a Intent,
    /// The events before the first `call` step. After such a step, the engine's expected state is
    /// unknown.
    pub events: &'a [Event],
    /// The first valid instance that the factory returned.
    pub engine: Option<Instance>,
    /// Each `assemble` call that returned a list of messages.
    pub assemblies: Vec<Assembly<'a>>,
    pub compactions: Vec<Compaction<'a>>,
    pub commits: Vec<Commit<'a>>,
    conditions: Vec<Conditions>,
    pub contacts: Vec<Contact>,
    excuses: Excuses,
    /// The indices of the events that each call caused.
    effects: HashMap<CallId, Vec<usize>>,
    /// The events at which the engine or the host compacted a session.
    compacted: Vec<(usize, &'a str)>,
    given: OnceCell<Vec<(usize, Message)>>,
    fed: OnceCell<HashMap<Marker, usize>>,
    memory: OnceCell<Memory>,
}

/// A call, with its event and that event's index in the trace.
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
        let compacts = |event: &Event| match &event.kind {
            Kind::Call(call) => call.method == Method::Compact,
            kind => matches!(kind, Kind::Notice(Notice::Compacted)),
        };
        let compacted = events.iter().enumerate().filter(|(_, event)| compacts(event));
        let mut effects = HashMap::<_, Vec<_>>::new();
        for (index, event) in events.iter().enumerate() {
            event.caused_by.inspect(|call| effects.entry(*call).or_default().push(index));
        }
        let mut case = Self {
            trace,
            script: &trace.script,
            config,
            intent: &config.intent,
            events,
            engine: instances.find(|instance| instance.missing_members().is_empty()),
            compactions: Vec::new(),
            assemblies,
            commits: Commit::all(events),
            conditions: Conditions::by_step(&trace.script),
            contacts: backends::contacts(trace, config),
            excuses: Excuses::default(),
            effects,
            compacted: compacted.map(|(index, event)| (index, session_of(event))).collect(),
            given: OnceCell::new(),
            fed: OnceCell::new(),
            memory: OnceCell::new(),
        };
        case.compactions = Compaction::all(&case);
        case.excuses = Excuses::find(&case, &case.contacts);
        case
    }

    pub fn memory(&self) -> &Memory {
        self.memory.get_or_init(|| Memory::of(self))
    }

    /// Returns the model requests of the engine or the host, such as for a summary, with their
    /// event indices.
    pub fn completions(&self) -> impl Iterator<Item = (usize, &'a Completion)> + Clone + use<'a> {
        self.events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
            Kind::Completion(completion) => Some((index, completion)),
            _ => None,
        })
    }

    /// Returns the events that a call caused, with their indices.
    pub fn effects_of(&self, call: &Call) -> impl Iterator<Item = (usize, &'a Event)> {
        self.effects.get(&call.id).into_iter().flatten().map(|index| (*index, &self.events[*index]))
    }

    pub(super) fn excuses_at(&self, index: usize) -> &[Excuse] {
        self.excuses.at(&self.trace.events[index])
    }

    /// Says whether a call used the model or a service while the scenario made it fail. This is for
    /// the rules that judge how an engine handles an outage.
    pub fn met_outage(&self, placed: &Placed<'_>) -> bool {
        self.excuses_at(placed.index).iter().any(|excuse| excuse.kind() == ExcuseKind::Outage)
    }

    /// Returns the calls of one method in [`Case::events`].
    pub fn calls_of(&self, method: Method) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        calls(self.events).filter(move |placed| placed.call.method == method)
    }

    /// Returns every call, including those during and after `call` steps.
    pub fn all_calls(&self) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        calls(&self.trace.events)
    }

    pub fn incidents(&self) -> impl Iterator<Item = (usize, &'a Incident)> + use<'a> {
        self.trace.events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
            Kind::Incident(incident) => Some((index, incident)),
            _ => None,
        })
    }

    /// Returns the calls before the first malformed one, except those that a `call` step made.
    pub fn valid_calls(&self) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        let end = self.first_malformed_call().map_or(usize::MAX, |placed| placed.index);
        self.all_calls()
            .take_while(move |placed| placed.index < end)
            .filter(|placed| !placed.call.raw)
    }

    pub fn first_malformed_call(&self) -> Option<Placed<'a>> {
        let mut raw = self.all_calls().skip_while(|placed| placed.index < self.events.len());
        raw.find(|placed| {
            placed.call.raw && !self.raw_call_at(placed.event).is_some_and(sendable::is_sendable)
        })
    }

    /// Returns the first assembly of the attempt that `assembly` belongs to.
    pub fn opening_of<'c>(&'c self, assembly: &'c Assembly<'a>) -> &'c Assembly<'a> {
        assembly.opening.map_or(assembly, |position| &self.assemblies[position])
    }

    pub fn has_loaded(&self) -> bool {
        self.trace.loaded.refusal.is_none()
    }

    pub fn exercise_if_assembled(&self, ruling: &mut Ruling) {
        for assembly in self.assemblies.iter().filter(|assembly| !assembly.input.is_empty()) {
            ruling.exercised([assembly.index]);
        }
    }

    /// Marks a rule as exercised if a Node plugin's engine was used. This is for rules about what
    /// only the bridge can observe: files, sockets, timers and unhandled errors.
    pub fn exercise_if_watched(&self, ruling: &mut Ruling) {
        if self.trace.loaded.kinds.is_none() {
            ruling.needs("this is watched only in a Node plugin");
        } else if self.trace.used_engine() {
            ruling.exercised([]);
        }
    }

    /// Says whether a marker belongs to this script, and its text is said in exactly one turn.
    pub fn is_said_once(&self, marker: Marker) -> bool {
        self.script.block(marker).is_some_and(|block| block.turns.len() == 1)
    }

    /// Notes why a rule about commits cannot be checked, if the engine receives no commits.
    pub fn require_commits(&self, ruling: &mut Ruling) {
        if !self.trace.abilities.commits_turns {
            ruling.not_applicable("these hosts have no durable turns");
        } else if self.engine.as_ref().is_some_and(|engine| !engine.has(Method::CommitTurn)) {
            ruling.needs("the engine has no `commitTurn`");
        }
    }

    pub fn require_model_use(&self, ruling: &mut Ruling) {
        let asks_model = |event: &Event| match &event.kind {
            Kind::Completion(completion) => !completion.by_host,
            Kind::Traffic(it) => {
                it.service == MODEL && matches!(it.delivery, Delivery::Rejected(_))
            }
            _ => false,
        };
        if self.events.iter().any(asks_model) {
            ruling.needs("the engine asked a model, but not at a point that could show the fault");
        } else {
            ruling.needs_by_default(
                "the engine asked no model for a text; if it has a client of its own, point that at `{model.url}`",
            );
        }
    }

    /// Says whether every repeated text belongs to a commit that was retried before this assembly.
    pub fn retries_explain(&self, assembly: &Assembly<'_>, repeated: &[Marker]) -> bool {
        let is_retried = |commit: &&Commit<'_>| {
            commit.calls.get(1).is_some_and(|retry| retry.index < assembly.index)
        };
        repeated.iter().all(|marker| {
            self.commits.iter().filter(is_retried).any(|commit| commit.holds(*marker))
        })
    }

    /// Returns the first turn that contains a marked text.
    pub fn turn_of(&self, marker: Marker) -> Option<&'a ScriptedTurn> {
        Some(&self.script.turns[*self.script.block(marker)?.turns.first()?])
    }

    /// Says whether the author has declared that the engine does not store this session.
    pub fn is_excluded(&self, session: &str) -> bool {
        let key = keys::session_key(session, self.script.nonce);
        self.intent.excludes_keys.iter().any(|part| key.contains(&part.to_lowercase()))
    }

    /// Says whether the engine or the host compacted the session between two events.
    pub fn compacted_between(&self, session: &str, from: usize, to: usize) -> bool {
        self.compacted.iter().any(|(index, which)| *which == session && (from..to).contains(index))
    }

    /// Returns the `call` step that an event belongs to.
    pub fn raw_call_at(&self, event: &Event) -> Option<&'a RawCall> {
        self.script.acts.iter().find_map(|act| match &act.action {
            Action::Other(Step::Call(call)) if act.step == event.step => Some(call),
            _ => None,
        })
    }

    /// Says whether the scenario killed the process during a call.
    pub fn was_killed(&self, placed: &Placed<'_>) -> bool {
        self.excuses_at(placed.index).iter().any(|excuse| excuse.kind() == ExcuseKind::Kill)
    }

    /// Adds to a violation the last fault that was injected before it, and the plugin's stack
    /// frames at that moment.
    pub fn name_the_fault(&self, violation: &mut Violation) {
        let is_earlier = |(index, _): &(usize, _)| violation.event.is_none_or(|it| *index <= it);
        let Some((_, strike)) = self.trace.strikes().rfind(is_earlier) else { return };
        violation.message = format!("after {strike}, {}", violation.message);
        if violation.frames.is_empty() {
            violation.frames.clone_from(&strike.frames);
        }
        // This needs two processes to collide within milliseconds, so users see it less often.
        if strike.fault == FaultKind::SecondProcess {
            violation.level = violation.level.max(Level::Warning);
        }
    }

    /// If a violation occurred in a `call` step, adds to it whether a host would send that input.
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

fn calls(events: &[Event]) -> impl DoubleEndedIterator<Item = Placed<'_>> {
    events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
        Kind::Call(call) => Some(Placed { index, event, call }),
        _ => None,
    })
}

fn session_of(event: &Event) -> &str {
    event.session.as_deref().unwrap_or_default()
}

/// Returns the known name that is closest to a misspelt one, if any is close enough.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distance =
        |name: &&str| strsim::damerau_levenshtein(&wrong.to_lowercase(), &name.to_lowercase());
    known.into_iter().min_by_key(distance).filter(|name| distance(name) <= name.len() / 3)
}
