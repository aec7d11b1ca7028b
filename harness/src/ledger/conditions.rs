//! Tracks the scripted state of the summariser and the services at each step.

use super::Ledger;
use crate::scenario::script::{Action, Script};
use crate::scenario::{ServiceChange, ServiceState, Step, SummariserMode};
use crate::trace::Event;

#[derive(Clone, Copy, Default)]
pub(super) struct Conditions {
    summariser: SummariserMode,
    /// The step since which a service has been failing.
    outage: Option<usize>,
    is_silent: bool,
}

impl Conditions {
    pub fn by_step(script: &Script) -> Vec<Self> {
        let mut by_step = Vec::new();
        let mut now = Self::default();
        let mut down: Vec<&ServiceChange> = Vec::new();
        for act in &script.acts {
            by_step.resize(act.step, now);
            match &act.action {
                Action::Other(Step::Summariser(mode)) => now.summariser = *mode,
                Action::Other(Step::Service(change)) => {
                    down.retain(|it| change.name.is_some() && it.name != change.name);
                    down.extend((!change.is.works()).then_some(change));
                }
                _ => {}
            }
            now.is_silent = down.iter().any(|it| it.is == ServiceState::Silent);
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

    pub fn is_service_silent_at(&self, event: &Event) -> bool {
        self.conditions.get(event.step).is_some_and(|now| now.is_silent)
    }

    /// Returns the step at which the current service outage began, or `None` if no service is down.
    pub fn outage_at(&self, event: &Event) -> Option<usize> {
        self.conditions.get(event.step)?.outage
    }
}
