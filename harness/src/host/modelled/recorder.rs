//! The events of one scenario, and the calls that are under way.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::watch;

use super::session::Session;
use crate::backend::{Clock, Sender};
use crate::contract::Trigger;
use crate::scenario::script::TurnId;
use crate::trace::{Call, CallId, Event, Kind, Notice};

/// The session and the turn that the host is working for.
#[derive(Clone)]
pub struct Scope {
    pub session: Rc<Session>,
    pub turn: Option<TurnId>,
    /// The id of the turn's run, once that has begun.
    pub run: Option<Rc<str>>,
    /// The index of the entry before which reads of the transcript stop.
    pub fence: Option<usize>,
    /// Why a compaction is running, if one is.
    pub trigger: Option<Trigger>,
    /// Whether the host is preparing a subagent. The factory call for that gets no folders.
    pub is_spawning: bool,
    /// The engine call that asked the host for this work, if one did.
    pub caused_by: Option<CallId>,
}

#[derive(Clone)]
pub struct RunningCall {
    pub id: CallId,
    pub scope: Scope,
    aborted: watch::Sender<bool>,
}

pub struct Recorder {
    clock: Arc<Clock>,
    pub step: Cell<usize>,
    events: RefCell<Vec<Event>>,
    underway: RefCell<Vec<RunningCall>>,
    /// The index of each call's event.
    calls: RefCell<BTreeMap<CallId, usize>>,
}

impl Scope {
    pub fn of(session: Rc<Session>) -> Self {
        Self {
            session,
            turn: None,
            run: None,
            fence: None,
            trigger: None,
            is_spawning: false,
            caused_by: None,
        }
    }

    /// Returns a scope for another session in the same turn.
    pub fn about(&self, session: &Rc<Session>) -> Self {
        Self { turn: self.turn, ..Self::of(session.clone()) }
    }
}

impl RunningCall {
    pub fn abort(&self) {
        self.aborted.send_replace(true);
    }

    pub async fn aborted(&self) {
        // `self` holds the sender, so the wait cannot fail.
        let _ = self.aborted.subscribe().wait_for(|is_aborted| *is_aborted).await;
    }
}

impl Recorder {
    pub fn new(clock: Arc<Clock>) -> Self {
        let (step, events, underway, calls) = Default::default();
        Self { clock, step, events, underway, calls }
    }
    /// Records an event and returns its index.
    pub fn record(&self, scope: Option<&Scope>, kind: Kind) -> usize {
        let mut events = self.events.borrow_mut();
        events.push(Event {
            step: self.step.get(),
            session: scope.map(|scope| scope.session.name.clone()),
            turn: scope.and_then(|scope| scope.turn),
            caused_by: scope.and_then(|scope| scope.caused_by),
            at: self.clock.without_ticks(),
            kind,
        });
        events.len() - 1
    }

    pub fn notice(&self, scope: &Scope, notice: Notice) {
        self.record(Some(scope), Kind::Notice(notice));
    }

    pub fn outcome(&self, scope: &Scope, failed: bool) {
        self.record(Some(scope), Kind::Outcome { failed });
    }

    /// Records what the plugin did, in the session and the turn of the call that caused it. Returns
    /// the event's index.
    pub fn record_effect(&self, caused_by: Option<CallId>, kind: Kind) -> usize {
        let mut events = self.events.borrow_mut();
        let call = caused_by.and_then(|id| events.get(*self.calls.borrow().get(&id)?));
        let event = Event {
            step: self.step.get(),
            session: call.and_then(|call| call.session.clone()),
            turn: call.and_then(|call| call.turn),
            caused_by: call.and(caused_by),
            at: self.clock.without_ticks(),
            kind,
        };
        events.push(event);
        events.len() - 1
    }

    /// Records an event from a sender. If the sender is unknown, attributes it to the newest call.
    pub fn record_from(&self, sender: Sender, kind: Kind) {
        let caused_by = match sender {
            Sender::Known(call) => call,
            Sender::Unknown => self.newest_call(),
        };
        self.record_effect(caused_by, kind);
    }

    /// Returns the newest running call, or else the last call that was made.
    pub fn newest_call(&self) -> Option<CallId> {
        let running = self.underway.borrow().last().map(|call| call.id);
        running.or_else(|| self.calls.borrow().keys().next_back().copied())
    }

    /// Records a placeholder event for a call, which [`finish`](Self::finish) replaces.
    pub fn begin(&self, id: CallId, scope: &Scope) -> (usize, RunningCall) {
        let call = RunningCall { id, scope: scope.clone(), aborted: watch::Sender::default() };
        self.underway.borrow_mut().push(call.clone());
        let place = self.record(Some(scope), Kind::Log(String::new()));
        self.calls.borrow_mut().insert(id, place);
        (place, call)
    }

    pub fn finish(&self, place: usize, call: Call) {
        self.underway.borrow_mut().retain(|other| other.id != call.id);
        self.fill(place, Kind::Call(Box::new(call)));
    }

    /// Replaces the content of an event. Does nothing once the events have been taken, since a
    /// plugin may answer after its scenario has ended.
    pub fn fill(&self, place: usize, kind: Kind) {
        if let Some(event) = self.events.borrow_mut().get_mut(place) {
            event.kind = kind;
        }
    }

    pub fn underway(&self, id: Option<CallId>) -> Option<RunningCall> {
        self.underway.borrow().iter().find(|call| Some(call.id) == id).cloned()
    }

    /// Says whether the current step has no events yet.
    pub fn is_step_empty(&self) -> bool {
        self.events.borrow().last().is_none_or(|event| event.step != self.step.get())
    }

    /// Returns the addition and the text of each message in the newest request to the model.
    pub fn last_request_texts(&self) -> Vec<String> {
        let texts = |event: &Event| match &event.kind {
            Kind::Request(request) => Some(request.texts().collect()),
            _ => None,
        };
        self.events.borrow().iter().rev().find_map(texts).unwrap_or_default()
    }

    pub fn take(&self) -> Vec<Event> {
        self.events.take()
    }
}
