//! Moves the virtual clock whenever the plugin and the host can only wait.
//!
//! Time jumps to the next timer or the end of the next sleep. It runs at its real speed instead if
//! the plugin may be waiting for something real, such as a socket or a child process.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde::Deserialize;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::backend::{Backend, Clock, Sleep};

/// The virtual time between two steps, in which a deferred write can happen.
const STEP_PAUSE: Duration = Duration::from_millis(200);
/// After a step, the host waits for answers that are due within this time. That leaves out a model
/// that never answers.
const MAX_BACKGROUND_WAIT: Duration = Duration::from_mins(1);
const MAX_BACKGROUND_ANSWERS: usize = 200;
/// A call that has waited on timers alone for this long is stuck, and its deadline will end it.
const MAX_WAIT_MS: u64 = 3_600_000;
/// A jump is at least the wait so far divided by this, so that a repeating timer cannot stall it.
const MIN_JUMP_DIVISOR: u64 = 16;

/// How long to wait for real work that may never end.
const WORK_LIMIT: Duration = Duration::from_secs(2);
/// Work that exceeds `WORK_LIMIT` this many times in a row is treated as a polling loop.
const MAX_OVERRUNS: u8 = 3;
const POLLING_LIMIT: Duration = Duration::from_millis(20);
/// How much faster than real time a model's delay passes while the plugin listens for other input.
const LISTENING_SPEED_UP: u32 = 1_000;
const POLL: Duration = Duration::from_millis(1);
/// A longer gap between two polls is spent computing or waiting for a processor. It counts as this
/// much, so that a busy machine does not move the clock.
const MAX_POLL_GAP: Duration = Duration::from_millis(20);

/// What a plugin's process is doing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Activity {
    /// It has real work that will soon end.
    pub busy: bool,
    /// The work is a child process, for which the bridge has its own timeout.
    pub deferred: bool,
    /// A socket, a child or a thread may bring it more work.
    pub listens: bool,
    /// The process's own time, which runs ahead after a busy wait.
    pub now: u64,
    pub next_timer: Option<u64>,
}

/// The plugin's process, as the clock needs it.
#[async_trait(?Send)]
pub trait Timed {
    /// Says whether the host is waiting for an answer from the process.
    fn is_in_call(&self) -> bool;

    /// Returns what the process is doing. `held` is the number of its requests whose answers wait
    /// for the clock.
    async fn activity(&self, held: usize) -> Activity;

    /// Sets its clock, and fires the timers that are then due.
    fn advance(&self, now: u64);
}

/// Moves the clock in a background task. Dropping this value stops the clock.
pub struct Timekeeper {
    backend: Rc<Backend>,
    _task: JoinSet<()>,
}

struct Ticker {
    process: Rc<dyn Timed>,
    backend: Rc<Backend>,
    /// The virtual time that was last seen, and for how long in real time it has not changed.
    standing: Cell<(u64, Duration)>,
    polled_at: Cell<Instant>,
    /// The virtual time at which the host last did something.
    wait_began: Cell<u64>,
    overruns: Cell<u8>,
}

impl Timekeeper {
    /// Starts moving the clock. It must be called within a `LocalSet`.
    pub fn start(process: Rc<dyn Timed>, backend: Rc<Backend>) -> Self {
        let (standing, wait_began, overruns) = Default::default();
        let polled_at = Instant::now().into();
        let ticker =
            Ticker { process, backend: backend.clone(), standing, polled_at, wait_began, overruns };
        let mut task = JoinSet::new();
        task.spawn_local(ticker.run());
        Self { backend, _task: task }
    }

    /// Pauses after a step, and then until the plugin's background work has had its answers.
    pub async fn settle(&self) {
        let clock = self.backend.clock();
        clock.sleep(Sleep::Pause, STEP_PAUSE).await;
        for _ in 0..MAX_BACKGROUND_ANSWERS {
            let Some(&(end, _)) = clock.sleeps().first() else { return };
            let wait = Duration::from_millis(end.saturating_sub(clock.now()));
            if wait > MAX_BACKGROUND_WAIT {
                return;
            }
            clock.sleep(Sleep::Pause, wait + STEP_PAUSE).await;
        }
    }
}

impl Ticker {
    fn clock(&self) -> &Clock {
        self.backend.clock()
    }

    /// Says whether anything waits for the clock. A timeout counts only once its call is seen to be
    /// idle.
    fn is_awaited(&self) -> bool {
        self.clock().sleeps().iter().any(|(_, kind)| *kind != Sleep::Timeout)
    }

    async fn run(self) {
        loop {
            let before = self.clock().now();
            if self.is_awaited() {
                // The host's other tasks go first, so that time passes only when they all wait.
                tokio::task::yield_now().await;
            } else if !self.process.is_in_call() {
                self.clock().changed().await;
                continue;
            } else if self.wait_began.get() == before || self.standing.get().0 != before {
                // Most calls answer at once, and need not be asked what they wait for.
                if timeout(2 * POLL, self.clock().changed()).await.is_ok() {
                    continue;
                }
            }
            if !self.step().await {
                sleep(POLL).await;
            }
        }
    }

    /// Moves the clock once, if it may. Returns whether it did.
    async fn step(&self) -> bool {
        let clock = self.clock();
        let (before, sleeps) = (clock.now(), clock.sleeps());
        let gap = self.polled_at.replace(Instant::now()).elapsed().min(MAX_POLL_GAP);
        if self.standing.get().0 == before {
            self.standing.update(|(time, stood)| (time, stood + gap));
        } else {
            self.standing.set((before, Duration::ZERO));
            self.wait_began.set(before);
        }
        let held = sleeps.iter().filter(|(_, kind)| *kind == Sleep::Answer).count();
        // Each request that the model delays may also keep one request from the plugin to a service
        // open.
        let is_working = || self.backend.in_flight() > 2 * held;
        let was_working = is_working();
        let mut activity = self.process.activity(held).await;
        activity.busy |= was_working || is_working();
        // A call may have returned meanwhile. Its timeout is still among the sleeps, and must not
        // expire.
        let nothing_waits = !self.is_awaited() && !self.process.is_in_call();
        if nothing_waits || clock.now() != before || clock.sleeps() != sleeps {
            return true;
        }

        let waited = before - self.wait_began.get();
        let timer = activity.next_timer.filter(|_| !sleeps.is_empty() || waited < MAX_WAIT_MS);
        let timer = timer.map(|due| due.max(before + waited / MIN_JUMP_DIVISOR));
        let sleep_end = sleeps.first().map(|(end, _)| *end);
        let Some(target) = timer.into_iter().chain(sleep_end).min() else { return false };
        let jump = Duration::from_millis(target.saturating_sub(before.max(activity.now)));
        if !self.may_jump(jump, &activity, held > 0) {
            return false;
        }
        clock.catch_up(target.max(activity.now));
        self.process.advance(clock.now());
        self.standing.set((clock.now(), Duration::ZERO));
        // If a timer and a sleep are due together, the timer fires first and its work is waited
        // for.
        if timer.is_none_or(|due| due > target) {
            self.wait_began.set(clock.now());
            clock.wake_next();
        }
        true
    }

    fn may_jump(&self, jump: Duration, activity: &Activity, awaits_answer: bool) -> bool {
        let stood = self.standing.get().1;
        let is_in_call = self.process.is_in_call();
        if is_in_call && !awaits_answer {
            return !(activity.busy || activity.listens) || stood >= jump;
        }
        if !activity.busy {
            self.overruns.set(0);
            return !(is_in_call && activity.listens) || stood >= jump / LISTENING_SPEED_UP;
        }
        let is_polling = self.overruns.get() >= MAX_OVERRUNS && !activity.deferred;
        let is_overdue = stood >= if is_polling { POLLING_LIMIT } else { WORK_LIMIT };
        self.overruns.update(|count| count.saturating_add(is_overdue.into()));
        is_overdue
    }
}
