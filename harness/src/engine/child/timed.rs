//! Asks the running process what it is doing, for the clock.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;

use super::link::Link;
use super::threads;
use crate::engine::time::{Activity, Timed};
use crate::trace::Incident;

/// The newest process of a driver.
pub struct WatchedProcess {
    process: RefCell<Option<(Rc<Link>, u32)>>,
    deadline: Duration,
    /// Whether the process shares its state with a second one, and so may be waiting for a lock.
    pub is_contended: Cell<bool>,
}

impl WatchedProcess {
    pub fn new(deadline: Duration) -> Self {
        Self { process: RefCell::default(), deadline, is_contended: Cell::default() }
    }

    pub fn watch(&self, link: Rc<Link>, pid: u32) {
        self.process.replace(Some((link, pid)));
    }

    fn process(&self) -> Option<(Rc<Link>, u32)> {
        self.process.borrow().clone().filter(|(link, _)| link.is_open())
    }
}

#[async_trait(?Send)]
impl Timed for WatchedProcess {
    fn is_in_call(&self) -> bool {
        self.process().is_some_and(|(link, _)| link.is_awaited())
    }

    async fn activity(&self, held: usize) -> Activity {
        let Some((link, pid)) = self.process() else { return Activity::default() };
        if !link.can_settle.get() {
            return Activity { listens: true, ..Activity::default() };
        }
        let held = held.saturating_sub(link.open_callbacks());
        // While a call is open, its own deadline ends a process that does not answer.
        let deadline = if link.is_awaited() { Duration::MAX } else { self.deadline };
        let frames = link.frames();
        let Some(answer) = link.ask_activity(held, deadline).await else {
            let how = format!("{} for {deadline:?} between calls", Incident::UNRESPONSIVE);
            link.host().incident(None, Incident::Exited { how });
            return Activity::default();
        };
        let mut activity: Activity = serde_json::from_value(answer).unwrap_or_default();
        // Frames that were exchanged in the meantime may give either side more work.
        activity.busy |= link.frames() != frames;
        activity.listens |= !link.is_bridge()
            || self.is_contended.get()
            || link.is_awaited() && (link.is_starting() || threads::is_computing(pid));
        activity
    }

    fn advance(&self, now: u64) {
        if let Some((link, _)) = self.process().filter(|(link, _)| link.is_bridge()) {
            link.notify("advance", &json!({ "now": now }));
        }
    }
}
