//! The user's request to stop, shared by every thread of a run.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

/// How long findings may still be confirmed after an interrupt.
const GRACE: Duration = Duration::from_secs(2);

/// A shared stop signal. Once it is raised, it holds the time at which the grace period ends.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(watch::Sender<Option<Instant>>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.send_modify(|end| _ = end.get_or_insert_with(|| Instant::now() + GRACE));
    }

    /// Raises the interrupt without a grace period for confirming findings.
    pub fn cancel(&self) {
        self.0.send_replace(Some(Instant::now()));
    }

    pub fn is_raised(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub async fn raised(&self) {
        _ = self.0.subscribe().wait_for(Option::is_some).await;
    }

    pub(super) async fn grace_is_over(&self) {
        self.raised().await;
        let end = self.0.borrow().unwrap_or_else(Instant::now);
        if Instant::now() < end {
            tokio::time::sleep_until(end).await;
        }
    }
}
