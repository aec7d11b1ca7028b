//! Tracks the scripted state of the summariser and the services at each step.

use std::time::Duration;

use super::{Case, Placed};
use crate::scenario::script::{Act, Action, Script};
use crate::scenario::{ServiceState, Step, SummariserMode};
use crate::trace::{Event, Kind};

#[derive(Clone, Copy, Default)]
pub(super) struct Conditions {
    summariser: SummariserMode,
    /// The step since which a service has been down.
    outage: Option<usize>,
}

impl Conditions {
    pub fn by_step(script: &Script) -> Vec<Self> {
        let mut by_step = Vec::new();
        let mut now = Self::default();
        let mut down: Vec<Option<&String>> = Vec::new();
        for act in &script.acts {
            by_step.resize(act.step, now);
            match &act.action {
                Action::Other(Step::Summariser(mode)) => now.summariser = *mode,
                Action::Other(Step::Service(change)) if change.is == ServiceState::Down => {
                    down.push(change.name.as_ref());
                }
                Action::Other(Step::Service(change)) => {
                    down.retain(|name| change.name.is_some() && *name != change.name.as_ref());
                }
                _ => {}
            }
            now.outage = (!down.is_empty()).then(|| now.outage.unwrap_or(act.step));
            by_step.push(now);
        }
        by_step
    }
}

impl Case<'_> {
    pub fn summariser_at(&self, event: &Event) -> SummariserMode {
        self.conditions.get(event.step).map(|now| now.summariser).unwrap_or_default()
    }

    /// Returns the virtual time that a call spent in the engine's own timers. That is known only in
    /// a step without a model request, a failure or a second turn, so other steps return zero.
    pub fn own_wait(&self, placed: &Placed<'_>) -> Duration {
        let is_concurrent = |act: &Act| matches!(&act.action, Action::Turns(it) if it.len() > 1);
        let asks_model = |event: &Event| matches!(event.kind, Kind::Completion(_));
        let is_explained = || {
            let step = placed.event.step;
            self.summariser_at(placed.event) != SummariserMode::Good
                || self.met_outage(placed)
                || self.script.acts.iter().any(|it| it.step == step && is_concurrent(it))
                // The whole trace is read, since stalls are also judged after a malformed call.
                || self.trace.events.iter().any(|it| it.step == step && asks_model(it))
        };
        let is_short = placed.call.waited < Duration::from_secs(1);
        if is_short || is_explained() { Duration::ZERO } else { placed.call.waited }
    }

    /// Returns the step at which the current service outage began, or `None` if no service is down.
    pub fn outage_at(&self, event: &Event) -> Option<usize> {
        self.conditions.get(event.step)?.outage
    }
}
