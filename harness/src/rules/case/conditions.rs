//! What the scenario has done to the things that an engine depends on.

use super::Case;
use crate::scenario::script::{Action, Script};
use crate::scenario::{ServiceState, Step, SummariserMode};
use crate::trace::{Event, Incident, Trace};

#[derive(Clone, Copy, Default)]
pub(super) struct Conditions {
    summariser: SummariserMode,
    is_service_down: bool,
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
            now.is_service_down = !down.is_empty();
            by_step.push(now);
        }
        by_step
    }
}

impl Case<'_> {
    pub fn summariser_at(&self, event: &Event) -> SummariserMode {
        self.conditions.get(event.step).map(|now| now.summariser).unwrap_or_default()
    }

    pub fn is_service_down_at(&self, event: &Event) -> bool {
        self.conditions.get(event.step).is_some_and(|now| now.is_service_down)
    }

    /// Whether the scenario has broken the model or a service at this point.
    pub fn is_hindered_at(&self, event: &Event) -> bool {
        self.is_service_down_at(event)
            || !matches!(self.summariser_at(event), SummariserMode::Good | SummariserMode::Slow)
    }

    /// Whether the engine wants a backend that is not configured.
    pub fn lacks_backend(&self) -> bool {
        self.lacks_backend
    }
}

/// The engine's first try to reach something that no scenario has taken down, and that is not there.
pub fn missing_backend(trace: &Trace) -> Option<&Incident> {
    let is_down = |step: usize| {
        Conditions::by_step(&trace.script).get(step).is_some_and(|now| now.is_service_down)
    };
    let mut missing = trace.incidents().filter(|(event, incident)| match incident {
        Incident::Blocked { .. } | Incident::ProgramMissing { .. } => true,
        Incident::Unreachable { .. } => !is_down(event.step),
        _ => false,
    });
    missing.next().map(|(_, incident)| incident)
}
