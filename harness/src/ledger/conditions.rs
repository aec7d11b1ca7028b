//! Tracks the scripted state of the summariser and the services at each step.

use super::Ledger;
use crate::scenario::script::{Action, Script};
use crate::scenario::{ServiceState, Step, SummariserMode};
use crate::trace::Event;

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

impl Ledger<'_> {
    pub fn summariser_at(&self, event: &Event) -> SummariserMode {
        self.conditions.get(event.step).map(|now| now.summariser).unwrap_or_default()
    }

    /// Returns the step at which the current service outage began, or `None` if no service is down.
    pub fn outage_at(&self, event: &Event) -> Option<usize> {
        self.conditions.get(event.step)?.outage
    }
}
