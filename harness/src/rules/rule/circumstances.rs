//! Adds to a violation what the scenario had staged when it occurred.

use super::Violation;
use crate::config::Level;
use crate::rules::view::{TraceView, sendable};
use crate::scenario::FaultKind;

impl Violation {
    /// Adds the last fault that was injected before the violation, and the plugin's stack
    /// frames at that moment.
    pub(in crate::rules) fn add_injected_fault(&mut self, view: &TraceView<'_>) {
        let is_earlier = |(index, _): &(usize, _)| self.event.is_none_or(|it| *index <= it);
        let Some((_, strike)) = view.trace.strikes().rfind(is_earlier) else { return };
        self.message = format!("after {strike}, {}", self.message);
        if self.frames.is_empty() {
            self.frames.clone_from(&strike.frames);
        }
        // This needs two processes to collide within milliseconds, so users see it less often.
        if strike.fault == FaultKind::SecondProcess {
            self.level = self.level.max(Level::Warning);
        }
    }

    /// If the violation occurred in a `call` step, adds to it whether a host would send that input.
    pub(in crate::rules) fn add_input_note(&mut self, view: &TraceView<'_>) {
        let event = self.event.map(|index| &view.trace.events[index]);
        let Some(call) = event.and_then(|event| view.raw_call_at(event)) else { return };
        if sendable::is_sendable(call) {
            self.message.push_str(" (on input that a host does send)");
        } else {
            self.message.push_str(" (on malformed input that no host sends)");
            self.cause.push_str(", on malformed input");
        }
    }
}
