//! One record of what was said, and of where it arrived.
//!
//! A row is a text of the script, known by its marker. A column is a place where text arrives: a
//! result of `assemble`, a request to the agent's model, a request for a summary, a tool's result or
//! a write to a service. What the agent knows is judged on requests, and damage to messages on the
//! results that the host used.

mod assembly;
mod change;
mod column;
mod commit;
mod conditions;
mod fate;
mod foreign;
mod loss;
mod prompt;
mod quote;
mod retention;
mod room;
mod row;
mod storage;
mod summary;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub use self::assembly::{Assembly, last_turn};
pub use self::change::{Change, WrittenMessage};
pub use self::commit::Commit;
use self::conditions::Conditions;
pub use self::fate::FinalRows;
pub use self::foreign::{ForeignRow, Relation, Route};
pub use self::loss::{Cause, Loss};
pub use self::prompt::Prompt;
use self::prompt::SentRequest;
pub use self::quote::Quote;
pub use self::retention::{FactCounts, FoundCount, Retention, fact_counts, retention};
pub use self::room::Size;
pub use self::row::Rows;
use self::storage::Recall;
pub use self::storage::Retrievability;
use self::summary::Summary;
use crate::config::Intent;
use crate::contract::{Instance, Marker, Method, Payload};
use crate::scenario::keys;
use crate::scenario::script::{Script, ScriptedTurn, TurnId};
use crate::trace::{Abilities, Call, Event, Kind, Notice, Trace};

pub struct Ledger<'a> {
    pub script: &'a Script,
    pub intent: &'a Intent,
    pub abilities: Abilities,
    /// The names of the plugin's tools.
    pub tools: &'a [String],
    /// The names of the hooks that have a handler.
    pub hooks: &'a [String],
    /// The first valid instance that the factory returned.
    pub engine: Option<Instance>,
    pub rows: Rc<Rows<'a>>,
    /// Each `assemble` call that returned a list of messages.
    pub assemblies: Vec<Assembly<'a>>,
    pub commits: Vec<Commit<'a>>,
    /// Each request that the engine made to a model.
    pub summaries: Vec<Summary<'a>>,
    /// The rows that a model has repeated, in an answer to the engine or to the host.
    pub echoed: HashSet<Marker>,
    pub recalls: Vec<Recall>,
    requests: Vec<SentRequest<'a>>,
    events: &'a [Event],
    conditions: Vec<Conditions>,
    /// The events at which the engine or the host compacted a session.
    compacted: Vec<(usize, &'a str)>,
    /// The event that first handed each row to the engine to store.
    fed: HashMap<Marker, usize>,
    /// The turns that [`Self::dialogue_in`] leaves out.
    unclear: OnceCell<HashSet<TurnId>>,
    written: OnceCell<Vec<WrittenMessage>>,
    losses: OnceCell<Vec<Loss>>,
    strays: OnceCell<Vec<ForeignRow>>,
}

/// A call, with its event and that event's index in the trace.
#[derive(Clone, Copy)]
pub struct TracedCall<'a> {
    pub index: usize,
    pub event: &'a Event,
    pub call: &'a Call,
}

impl<'a> Ledger<'a> {
    pub fn new(trace: &'a Trace, intent: &'a Intent) -> Self {
        let events = before_raw_calls(trace);
        let rows = Rc::new(Rows::new(&trace.script));
        let (assemblies, requests) = prompt::read(events, &rows);
        let factories = calls(events).filter(|placed| placed.call.method == Method::Factory);
        let mut instances = factories.filter_map(|it| Instance::read(&it.call.returned()?.value));
        let compacts = |(_, event): &(_, &Event)| match &event.kind {
            Kind::Call(call) => call.method == Method::Compact,
            kind => matches!(kind, Kind::Notice(Notice::Compacted)),
        };
        let compacted = events.iter().enumerate().filter(compacts);
        let mut ledger = Self {
            script: &trace.script,
            intent,
            abilities: trace.abilities,
            tools: &trace.loaded.tools,
            hooks: &trace.loaded.hooks,
            engine: instances.find(|instance| instance.missing_members().is_empty()),
            assemblies,
            commits: Commit::all(events),
            summaries: Summary::all(events, &rows),
            echoed: summary::echoed(events),
            rows,
            recalls: Vec::new(),
            requests,
            events,
            conditions: Conditions::by_step(&trace.script),
            compacted: compacted.map(|(index, event)| (index, session_of(event))).collect(),
            fed: storage::fed(events),
            unclear: OnceCell::new(),
            written: OnceCell::new(),
            losses: OnceCell::new(),
            strays: OnceCell::new(),
        };
        ledger.recalls = ledger.read_recalls();
        ledger
    }

    /// Returns what each call of a method returned.
    pub fn results_of(
        &self,
        method: Method,
    ) -> impl Iterator<Item = (TracedCall<'a>, &'a Payload)> {
        let calls = calls(self.events).filter(move |placed| placed.call.method == method);
        calls.filter_map(|placed| Some((placed, placed.call.returned()?)))
    }

    /// Returns the first assembly of the attempt that `assembly` belongs to.
    pub fn opening_of<'l>(&'l self, assembly: &'l Assembly<'a>) -> &'l Assembly<'a> {
        assembly.opening.map_or(assembly, |position| &self.assemblies[position])
    }

    /// Says whether the author has declared that the engine does not store this session.
    pub fn is_excluded(&self, session: &str) -> bool {
        let key = keys::session_key(session, self.script.nonce);
        self.intent.excludes_keys.iter().any(|part| key.contains(&part.to_lowercase()))
    }

    /// Says whether a turn's session is reset after that turn, and at step `until` at the latest.
    fn is_reset_after(&self, turn: &ScriptedTurn, until: usize) -> bool {
        let mut acts = self.script.acts.iter().filter(|it| turn.step < it.step && it.step <= until);
        acts.any(|act| act.action.reset_session() == Some(&turn.session))
    }

    /// Says whether the engine or the host compacted the session between two events.
    pub fn compacted_between(&self, session: &str, from: usize, to: usize) -> bool {
        self.compacted.iter().any(|(index, which)| *which == session && (from..to).contains(index))
    }

    /// Says whether a row's session was compacted after the row's turn began.
    pub fn was_compacted(&self, row: Marker, before: usize) -> bool {
        let Some(turn) = self.rows.turn_of(row) else { return false };
        let said = self.assemblies.iter().find(|it| std::ptr::eq(it.turn, turn));
        self.compacted_between(&turn.session, said.map_or(0, |assembly| assembly.index), before)
    }
}

/// Returns the events before the first `call` step. After such a step, the engine's expected state
/// is unknown.
pub fn before_raw_calls(trace: &Trace) -> &[Event] {
    let first_raw = calls(&trace.events).find(|placed| placed.call.raw);
    &trace.events[..first_raw.map_or(trace.events.len(), |placed| placed.index)]
}

pub fn calls(events: &[Event]) -> impl DoubleEndedIterator<Item = TracedCall<'_>> {
    events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
        Kind::Call(call) => Some(TracedCall { index, event, call }),
        _ => None,
    })
}

pub fn session_of(event: &Event) -> &str {
    event.session.as_deref().unwrap_or_default()
}
