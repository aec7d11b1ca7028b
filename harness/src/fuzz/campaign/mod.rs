//! Runs a campaign: several jobs play cases, and one thread triages the violations.

mod job;
mod settings;
mod shared;
mod suspects;
mod triage;

use std::thread::{self, ScopedJoinHandle};

use self::settings::TICK;
pub use self::settings::{Campaign, CampaignStatus, Listener, Outcome};
use self::shared::SharedState;
use crate::check;
use crate::engine::DriverError;

impl Campaign {
    /// Blocks until the campaign is over.
    pub fn run(&self, listener: &dyn Listener) -> Result<Outcome, DriverError> {
        let shared = SharedState::open(self);
        let numbers: Vec<usize> = (0..self.plan.jobs.max(1)).collect();
        let search = || {
            let ended = check::in_parallel(&numbers, numbers.len(), async |job| {
                job::run(&shared, *job).await
            });
            shared.end_search();
            ended
        };
        let triage =
            || check::in_parallel(&[()], 1, async |()| triage::run(&shared, listener).await);
        thread::scope(|scope| {
            let threads = [scope.spawn(search), scope.spawn(triage)];
            while !threads.iter().all(ScopedJoinHandle::is_finished) {
                listener.tick(shared.status());
                thread::sleep(TICK);
            }
            threads
                .into_iter()
                .filter_map(|thread| thread.join().ok()?.err())
                .for_each(|error| shared.break_off(error));
        });
        shared.close()
    }
}
