//! Applies `limits.scenario-seconds`, so that it stops a slow engine and not a long session.

use std::time::Instant;

/// The time starts again after this many turns and other steps.
const STEPS_PER_LIMIT: usize = 250;

pub struct TimeLimit {
    seconds: f64,
    began: Instant,
    steps: usize,
}

impl TimeLimit {
    pub fn new(seconds: f64) -> Self {
        Self { seconds, began: Instant::now(), steps: 0 }
    }

    /// Counts a step that is to begin at `now`, and says whether there is time for it.
    pub fn allows_step(&mut self, now: Instant) -> bool {
        let is_allowed = (now - self.began).as_secs_f64() <= self.seconds;
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_PER_LIMIT) {
            self.began = now;
        }
        is_allowed
    }
}

#[test]
fn a_slow_engine_is_stopped_and_a_long_session_is_not() {
    let steps_played = |millis_per_step: u64| {
        let mut limit = TimeLimit::new(60.0);
        let start = limit.began;
        let time = |step| start + std::time::Duration::from_millis(step * millis_per_step);
        (0..5_000).take_while(|step| limit.allows_step(time(*step))).count()
    };
    assert_eq!([steps_played(200), steps_played(1_000)], [5_000, 61]);
}
