//! How an attempt and a turn end.

use super::maintain::MaintainTrigger;
use super::recorder::Scope;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Replied,
    /// The turn is over, with neither a reply nor an error.
    Silent,
    Failed,
    /// The user stopped the turn.
    Aborted,
    /// The gateway's process ends before it can do anything more for the turn.
    Killed,
    Again,
    Overflow {
        tokens: u64,
        /// Whether the built-in compaction has already run within the attempt.
        has_compacted: bool,
    },
}

/// How a turn ended, and the `maintain` calls that follow its reply.
pub struct TurnOutcome {
    pub ending: Ending,
    pub to_maintain: Vec<(Scope, MaintainTrigger)>,
}

impl TurnOutcome {
    pub fn with(ending: Ending) -> Self {
        Self { ending, to_maintain: Vec::new() }
    }

    pub fn with_maintenance(ending: Ending, scopes: Vec<Scope>, occasion: MaintainTrigger) -> Self {
        Self { ending, to_maintain: scopes.into_iter().map(|scope| (scope, occasion)).collect() }
    }
}

/// What the host does after a reply without visible text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlankReplyAction {
    /// Another attempt follows, whose prompt asks for the answer.
    Retry,
    /// The host asks for the answer in a request that it makes without the engine. The answer enters
    /// the transcript, but is never committed.
    FinalAnswer,
}
