//! Which calls suffered a failure that is not the engine's fault.
//!
//! A rule lists the kinds of failure that could explain its fault, and [`super::Ruling`] applies
//! them. An excuse covers only the call that suffered the failure.

use std::collections::HashMap;
use std::fmt;

use super::backends::{Backend, BackendFailure, Contact, FailedBackend, Health};
use crate::ledger::{Ledger, TracedCall, calls};
use crate::scenario::FaultKind;
use crate::trace::{Answer, CallId, Event, Kind, Trace};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExcuseKind {
    /// A backend that the engine requires was missing or blocked, or answered only with errors.
    FailedBackend,
    /// The scenario made the model, a service, the disk or the host fail.
    Outage,
    /// The scenario killed the process. That excuses every rule.
    Kill,
    /// The host aborted the call.
    Abort,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Excuse {
    FailedBackend(FailedBackend),
    Outage(Backend),
    Fault(FaultKind),
    Abort,
}

/// The failures that each call of one trace suffered.
#[derive(Default)]
pub(super) struct Excuses(HashMap<CallId, Vec<Excuse>>);

impl Excuse {
    pub fn kind(&self) -> ExcuseKind {
        match self {
            Self::FailedBackend(_) => ExcuseKind::FailedBackend,
            Self::Fault(fault) if fault.ends_process() => ExcuseKind::Kill,
            Self::Outage(_) | Self::Fault(_) => ExcuseKind::Outage,
            Self::Abort => ExcuseKind::Abort,
        }
    }
}

impl fmt::Display for Excuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FailedBackend(failed) => failed.fmt(f),
            Self::Outage(backend) => write!(f, "the scenario made {backend} fail"),
            Self::Fault(fault) => write!(f, "the scenario staged {fault}"),
            Self::Abort => f.write_str("the host aborted the call"),
        }
    }
}

impl Excuses {
    pub fn find(trace: &Trace, ledger: &Ledger<'_>, contacts: &[Contact]) -> Self {
        let mut health = Health::default();
        health.add(contacts);
        let failed: Vec<FailedBackend> = health.failed().collect();
        let mut excuses = Self::default();
        for Contact { call, backend, result, .. } in contacts {
            // If the backend works at other times, the engine must handle the error and has no
            // excuse.
            let excuse = match result {
                Ok(()) => None,
                Err(BackendFailure::Outage) => Some(Excuse::Outage(backend.clone())),
                Err(_) => failed
                    .iter()
                    .find(|it| it.backend == *backend)
                    .cloned()
                    .map(Excuse::FailedBackend),
            };
            excuse.into_iter().for_each(|excuse| excuses.add(*call, excuse));
        }
        excuses.add_fast_failures(trace, ledger);
        excuses.add_strikes(trace);
        for placed in calls(&trace.events).filter(|placed| placed.call.after_abort.is_some()) {
            excuses.add(placed.call.id, Excuse::Abort);
        }
        excuses
    }

    /// Extends the excuse for a service outage to the other calls of the same method during that
    /// outage. A client that has found a service down may fail its next requests without sending
    /// them.
    fn add_fast_failures(&mut self, trace: &Trace, ledger: &Ledger<'_>) {
        let calls =
            calls(&trace.events).filter_map(|it| Some((ledger.outage_at(it.event)?, it.call)));
        let calls: Vec<_> = calls.collect();
        let mut met = HashMap::new();
        for (outage, call) in &calls {
            let is_service = |it: &&Excuse| matches!(it, Excuse::Outage(Backend::Service(_)));
            if let Some(excuse) = self.of_call(call.id).iter().find(is_service) {
                met.insert((*outage, call.method), excuse.clone());
            }
        }
        for (outage, call) in calls {
            if let Some(excuse) = met.get(&(outage, call.method)) {
                self.add(call.id, excuse.clone());
            }
        }
    }

    /// Excuses each call that an injected fault hit. A kill also excuses the concurrent calls that
    /// it ended.
    fn add_strikes(&mut self, trace: &Trace) {
        for (index, strike) in trace.strikes() {
            let event = &trace.events[index];
            let is_ended = |it: &TracedCall<'_>| {
                strike.fault.ends_process()
                    && (it.event.step, it.index < index) == (event.step, true)
                    && matches!(it.call.answer, Answer::Lost(_))
            };
            for call in
                calls(&trace.events).filter(is_ended).map(|it| it.call.id).chain(event.caused_by)
            {
                self.add(call, Excuse::Fault(strike.fault));
            }
        }
    }

    fn add(&mut self, call: CallId, excuse: Excuse) {
        let known = self.0.entry(call).or_default();
        if !known.contains(&excuse) {
            known.push(excuse);
        }
    }

    /// Returns the excuses of the event's call. If the event is not a call, returns those of the
    /// call that caused it.
    pub fn at(&self, event: &Event) -> &[Excuse] {
        match &event.kind {
            Kind::Call(call) => self.of_call(call.id),
            _ => event.caused_by.map_or(&[], |call| self.of_call(call)),
        }
    }

    fn of_call(&self, call: CallId) -> &[Excuse] {
        self.0.get(&call).map_or(&[], Vec::as_slice)
    }
}
