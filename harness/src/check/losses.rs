//! Decides which scenarios to skip because they would only repeat a known hang, exit or refusal to
//! load.

use std::collections::{BTreeMap, BTreeSet};

use super::Shortfall;
use crate::contract::{HostId, Method};
use crate::scenario::{Scenario, Step, Turn};
use crate::trace::{Answer, End, Trace};

/// After this many hangs or exits in a row, the method itself is broken, whatever its input.
const STREAK: usize = 3;

#[derive(Default)]
pub(super) struct FailureStreaks {
    /// For each host and method, the number of consecutive scenarios in which the engine hung or
    /// exited in that method. Scenarios that did not call the method are ignored.
    streaks: BTreeMap<(HostId, Method), usize>,
    /// The hosts on which the plugin fails to load or registers no engine.
    refused: BTreeSet<HostId>,
}

impl FailureStreaks {
    pub fn note(&mut self, trace: &Trace) {
        // A failure after an injected fault says nothing about scenarios without faults.
        if trace.strikes().next().is_some() {
            return;
        }
        let is_idle = trace.calls().all(|(_, call)| call.method == Method::Hook);
        let is_broken = !trace.loaded.has_engine() && trace.loaded.doubt.is_none();
        if is_idle && is_broken && matches!(trace.end, End::Complete | End::EngineLost) {
            self.refused.insert(trace.host);
        }
        let is_lost = |answer: &Answer| matches!(answer, Answer::Stalled(_) | Answer::Lost(_));
        let lost_in =
            trace.calls().find(|(_, call)| is_lost(&call.answer)).map(|(_, call)| call.method);
        let called: BTreeSet<Method> = trace.calls().map(|(_, call)| call.method).collect();
        for method in called {
            let streak = self.streaks.entry((trace.host, method)).or_default();
            *streak = if lost_in == Some(method) { *streak + 1 } else { 0 };
        }
    }

    pub fn is_refused_on(&self, host: HostId) -> bool {
        self.refused.contains(&host)
    }

    /// Returns the reason to skip the scenario, or `None` if it should be played.
    pub fn reason_to_skip(&self, host: HostId, scenario: &Scenario) -> Option<Shortfall> {
        if self.is_refused_on(host) {
            return Some(Shortfall::no_engine());
        }
        let mut fatal =
            self.streaks.iter().filter(|((on, _), streak)| *on == host && **streak >= STREAK);
        let ((_, method), _) = fatal
            .find(|((_, method), _)| scenario.steps.iter().any(|step| calls(step, *method)))?;
        Some(Shortfall::new(
            format!("skipped, because the engine keeps hanging or exiting in {method}"),
            "fix that hang or exit",
        ))
    }
}

fn calls(step: &Step, method: Method) -> bool {
    let turn_calls = |turn: &Turn| match method {
        Method::Compact => turn.fail == Some(crate::scenario::Failure::Overflow),
        Method::PrepareSubagentSpawn | Method::OnSubagentEnded => turn.spawn.is_some(),
        Method::Rollback => turn.spawn.as_ref().is_some_and(|spawn| spawn.fails),
        Method::Tool => false,
        _ => true,
    };
    match step {
        Step::Turn(turn) => turn_calls(turn),
        Step::Together(turns) => turns.iter().any(turn_calls),
        Step::Compact(_) => method == Method::Compact,
        Step::Tool(_) | Step::Recall(_) => method == Method::Tool,
        Step::Call(call) => call.method == method,
        _ => false,
    }
}
