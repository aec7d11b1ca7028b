//! The user's request to stop, shared by every thread of a run.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

/// How long findings may still be confirmed after the request.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default)]
pub struct Interrupt(watch::Sender<Option<Instant>>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.send_modify(|raised| _ = raised.get_or_insert_with(Instant::now));
    }

    pub fn is_raised(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub async fn raised(&self) {
        _ = self.0.subscribe().wait_for(Option::is_some).await;
    }

    pub(super) async fn grace_is_over(&self) {
        self.raised().await;
        let raised = self.0.borrow().unwrap_or_else(Instant::now);
        if raised.elapsed() < GRACE {
            tokio::time::sleep_until(raised + GRACE).await;
        }
    }
}
