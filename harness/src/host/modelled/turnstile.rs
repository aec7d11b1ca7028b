//! Lets two processes on one state folder take turns, at each write or SQL statement.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::scenario::SeededRandom;

/// How long a process waits for the other to start.
const START_WAIT: Duration = Duration::from_secs(5);
/// After this timeout, the other process is assumed to be waiting for a lock that this one holds.
const LOCK_WAIT: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Starting,
    Running,
    /// The process has finished, or is waiting for the other one.
    Away,
}

/// Decides which of two processes, numbered 0 and 1, runs next.
pub struct Turnstile {
    states: [Cell<State>; 2],
    waiting: [RefCell<Option<oneshot::Sender<()>>>; 2],
    /// The process that goes next, if they strictly alternate.
    next: Cell<Option<usize>>,
    random: SeededRandom,
}

impl Turnstile {
    pub fn new(first: Option<usize>, seed: u32) -> Self {
        let (states, waiting) = Default::default();
        Self { states, waiting, next: first.into(), random: SeededRandom::new(seed, "order") }
    }

    /// Waits until it is this process's turn.
    pub async fn pass(&self, process: usize) {
        let other = 1 - process;
        self.states[process].set(State::Running);
        if self.states[other].get() == State::Away {
            return;
        }
        let (open, mut opened) = oneshot::channel();
        self.waiting[process].replace(Some(open));
        if self.waiting[other].borrow().is_some() {
            let chosen = self.next.get().unwrap_or_else(|| (self.random.number() % 2) as usize);
            self.next.update(|next| next.map(|_| 1 - chosen));
            self.waiting[chosen].take();
        }
        let limit =
            if self.states[other].get() == State::Starting { START_WAIT } else { LOCK_WAIT };
        if timeout(limit, &mut opened).await.is_err() {
            self.leave(other);
        }
    }

    /// Stops the other process from waiting for this one, until this one calls `pass` again.
    pub fn leave(&self, process: usize) {
        self.states[process].set(State::Away);
        self.waiting[1 - process].take();
    }
}
