//! How much work a case took. It is counted from the trace and the probes, and never timed, so a
//! seed gives the same search on any machine.

use crate::contract::tokens;
use crate::engine::Coverage;
use crate::trace::{Kind, Notice, Trace};

/// Starting a process takes about as long as this many calls.
const CALLS_PER_RESTART: u64 = 300;
/// A call that is given this many messages takes about twice as long as one that is given none.
const MESSAGES_PER_CALL: u64 = 40;
/// The same holds for this many tokens.
const TOKENS_PER_CALL: u64 = 4_000;
/// The engine's own code takes about as long as a call to pass this many counters.
const VISITS_PER_CALL: u64 = 30_000;
const MAX_CALLS_OF_SHORT_CASE: u64 = 200;

#[derive(Debug, Clone, Copy)]
pub struct Work {
    /// How long the case took, in calls to the engine.
    pub calls: u64,
    pub length: Length,
}

/// This depends only on what the host did, so a slow engine has short cases too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    Short,
    Long,
    /// A long case that lost over a third of its turns. Once an engine cannot keep a session within
    /// the window, each later turn fails in the same way, and tests nothing.
    LockedUp,
}

impl Work {
    pub fn of(trace: &Trace, coverage: Option<&Coverage>) -> Self {
        let by_host = work_of_host(trace);
        let length = if by_host <= MAX_CALLS_OF_SHORT_CASE {
            Length::Short
        } else if trace.lost_turns().count() * 2 > trace.count_replies() {
            Length::LockedUp
        } else {
            Length::Long
        };
        let by_engine = coverage.map_or(0, |it| it.visits / VISITS_PER_CALL);
        let had_control_run = !trace.stored_without_faults.is_empty();
        let plays = 1 + u64::from(had_control_run);
        Self { calls: (by_host + by_engine) * plays, length }
    }
}

fn work_of_host(trace: &Trace) -> u64 {
    let work = trace.events.iter().map(|event| match &event.kind {
        Kind::Call(call) => {
            let messages = call.params.messages();
            let size = tokens::weighed(messages, "") / TOKENS_PER_CALL;
            1 + messages.len() as u64 / MESSAGES_PER_CALL + size
        }
        Kind::Notice(Notice::Restarted { .. }) => CALLS_PER_RESTART,
        _ => 0,
    });
    // After a fault, the next case needs a new process.
    1 + work.sum::<u64>() + CALLS_PER_RESTART * u64::from(trace.strikes().next().is_some())
}
