//! Everything that a rule can read of a trace: the ledger, the compactions and the calls.

mod compaction;
mod continuity;
mod errors;
pub mod sendable;

use std::collections::HashMap;
use std::time::Duration;

pub use self::compaction::Compaction;
pub use self::errors::{error_cause, throw_cause};
use super::backends::{self, Contact};
use super::excuses::{Excuse, ExcuseKind, Excuses};
use crate::config::{Config, Intent};
use crate::contract::Method;
use crate::ledger::{Ledger, TracedCall, before_raw_calls, calls};
use crate::scenario::script::{Act, Action, Script};
use crate::scenario::{RawCall, Step, SummariserMode};
use crate::trace::{Call, CallId, Completion, Event, Incident, Kind, Trace};

pub struct TraceView<'a> {
    pub trace: &'a Trace,
    pub script: &'a Script,
    pub config: &'a Config,
    pub intent: &'a Intent,
    /// The events before the first `call` step.
    pub events: &'a [Event],
    pub ledger: Ledger<'a>,
    pub compactions: Vec<Compaction<'a>>,
    pub contacts: Vec<Contact>,
    excuses: Excuses,
    /// The indices of the events that each call caused.
    effects: HashMap<CallId, Vec<usize>>,
}

impl<'a> TraceView<'a> {
    pub fn new(trace: &'a Trace, config: &'a Config) -> Self {
        let events = before_raw_calls(trace);
        let mut effects = HashMap::<_, Vec<_>>::new();
        for (index, event) in events.iter().enumerate() {
            event.caused_by.inspect(|call| effects.entry(*call).or_default().push(index));
        }
        let mut view = Self {
            trace,
            script: &trace.script,
            config,
            intent: &config.intent,
            events,
            ledger: Ledger::new(trace, &config.intent),
            compactions: Vec::new(),
            contacts: backends::contacts(trace, config),
            excuses: Excuses::default(),
            effects,
        };
        view.compactions = Compaction::all(&view);
        view.excuses = Excuses::find(trace, &view.ledger, &view.contacts);
        view
    }

    /// Returns the virtual time that a call spent in the engine's own timers. That is known only in
    /// a step without a model request, a failure or a second turn, so other steps return zero.
    pub fn own_wait(&self, placed: &TracedCall<'_>) -> Duration {
        let is_concurrent = |act: &Act| matches!(&act.action, Action::Turns(it) if it.len() > 1);
        let asks_model = |event: &Event| matches!(event.kind, Kind::Completion(_));
        let is_explained = || {
            let step = placed.event.step;
            self.ledger.summariser_at(placed.event) != SummariserMode::Good
                || self.met_outage(placed)
                || self.script.acts.iter().any(|it| it.step == step && is_concurrent(it))
                // The whole trace is read, since stalls are also judged after a malformed call.
                || self.trace.events.iter().any(|it| it.step == step && asks_model(it))
        };
        let is_short = placed.call.waited < Duration::from_secs(1);
        if is_short || is_explained() { Duration::ZERO } else { placed.call.waited }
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
    pub fn met_outage(&self, placed: &TracedCall<'_>) -> bool {
        self.excuses_at(placed.index).iter().any(|excuse| excuse.kind() == ExcuseKind::Outage)
    }

    /// Returns the calls of one method in [`TraceView::events`].
    pub fn calls_of(&self, method: Method) -> impl Iterator<Item = TracedCall<'a>> + use<'a> {
        calls(self.events).filter(move |placed| placed.call.method == method)
    }

    /// Returns every call, including those during and after `call` steps.
    pub fn all_calls(&self) -> impl Iterator<Item = TracedCall<'a>> + use<'a> {
        calls(&self.trace.events)
    }

    pub fn incidents(&self) -> impl Iterator<Item = (usize, &'a Incident)> + use<'a> {
        self.trace.events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
            Kind::Incident(incident) => Some((index, incident)),
            _ => None,
        })
    }

    /// Returns the calls before the first malformed one, except those that a `call` step made.
    pub fn valid_calls(&self) -> impl Iterator<Item = TracedCall<'a>> + use<'a> {
        let end = self.first_malformed_call().map_or(usize::MAX, |placed| placed.index);
        self.all_calls()
            .take_while(move |placed| placed.index < end)
            .filter(|placed| !placed.call.raw)
    }

    pub fn first_malformed_call(&self) -> Option<TracedCall<'a>> {
        let mut raw = self.all_calls().skip_while(|placed| placed.index < self.events.len());
        raw.find(|placed| {
            placed.call.raw && !self.raw_call_at(placed.event).is_some_and(sendable::is_sendable)
        })
    }

    pub fn has_loaded(&self) -> bool {
        self.trace.loaded.refusal.is_none()
    }

    /// Returns the `call` step that an event belongs to.
    pub fn raw_call_at(&self, event: &Event) -> Option<&'a RawCall> {
        self.script.acts.iter().find_map(|act| match &act.action {
            Action::Other(Step::Call(call)) if act.step == event.step => Some(call),
            _ => None,
        })
    }

    /// Says whether the scenario killed the process during a call.
    pub fn was_killed(&self, placed: &TracedCall<'_>) -> bool {
        self.excuses_at(placed.index).iter().any(|excuse| excuse.kind() == ExcuseKind::Kill)
    }
}

/// Returns the known name that is closest to a misspelt one, if any is close enough.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distance =
        |name: &&str| strsim::damerau_levenshtein(&wrong.to_lowercase(), &name.to_lowercase());
    known.into_iter().min_by_key(distance).filter(|name| distance(name) <= name.len() / 3)
}
