//! The clock of a modelled host, and the sleeps that wait on it.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

/// Where a repeatable clock starts: 2026-10-01T09:00Z.
const EPOCH_MS: u64 = 1_790_845_200_000;
/// With a real host, backends divide each delay by this number. Calls can still overlap.
const REAL_SPEED_UP: u32 = 100;

/// The reason for a sleep.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sleep {
    /// The model or a service is slow to answer.
    Answer,
    /// The host's timeout for a call.
    Timeout,
    /// Nothing happens between two steps.
    Pause,
}

/// Times are in milliseconds since 1970. A virtual clock moves only when it is told to.
pub struct Clock {
    is_virtual: bool,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    now: u64,
    ticks: u64,
    /// The pending sleeps, ordered by end time and then by age.
    sleeps: BTreeMap<(u64, u64), (Sleep, oneshot::Sender<()>)>,
    last_id: u64,
}

impl Clock {
    pub fn real() -> Self {
        Self { is_virtual: false, ..Self::from_now() }
    }

    pub fn repeatable() -> Self {
        Self::starting_at(EPOCH_MS)
    }

    /// Returns a virtual clock that starts at the real time, since real services may check a
    /// plugin's dates.
    pub fn from_now() -> Self {
        Self::starting_at(Timestamp::now().as_millisecond().unsigned_abs())
    }

    pub fn starting_at(now: u64) -> Self {
        let state = Mutex::new(State { now, ..State::default() });
        Self { is_virtual: true, state, changed: Notify::new() }
    }

    pub fn now(&self) -> u64 {
        self.state.lock().now
    }

    pub fn timestamp(&self) -> Timestamp {
        Timestamp::from_millisecond(self.now().cast_signed()).unwrap_or(Timestamp::MAX)
    }

    /// Lets one millisecond pass, so that no two events have the same time.
    pub fn tick(&self) -> u64 {
        let mut state = self.state.lock();
        state.now += 1;
        state.ticks += 1;
        self.changed.notify_one();
        state.now
    }

    /// Returns the time without the ticks, so that the difference of two readings is the time spent
    /// waiting.
    pub fn without_ticks(&self) -> Duration {
        let state = self.state.lock();
        Duration::from_millis(state.now - state.ticks)
    }

    pub fn catch_up(&self, time: u64) {
        let mut state = self.state.lock();
        state.now = state.now.max(time);
    }

    pub async fn sleep(&self, kind: Sleep, duration: Duration) {
        if !self.is_virtual {
            return tokio::time::sleep(duration / REAL_SPEED_UP).await;
        }
        let (wake, woken) = oneshot::channel();
        {
            let mut state = self.state.lock();
            state.last_id += 1;
            let key = (state.now + duration.as_millis() as u64, state.last_id);
            state.sleeps.insert(key, (kind, wake));
        }
        self.changed.notify_one();
        // The sender is dropped only with the clock.
        let _ = woken.await;
    }

    /// Returns the end and the kind of each sleep, the earliest first.
    pub fn sleeps(&self) -> Vec<(u64, Sleep)> {
        let mut state = self.state.lock();
        state.sleeps.retain(|_, (_, wake)| !wake.is_closed());
        state.sleeps.iter().map(|((end, _), (kind, _))| (*end, *kind)).collect()
    }

    /// Ends the earliest sleep, if its time has come.
    pub fn wake_next(&self) {
        let mut state = self.state.lock();
        let now = state.now;
        if let Some(first) = state.sleeps.first_entry().filter(|first| first.key().0 <= now) {
            let _ = first.remove().1.send(());
        }
    }

    /// Waits for a tick or a new sleep.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }
}
