//! The state of a turn that the gateway is running.

use super::provider::PendingRequest;
use crate::host::model::Progress;
use crate::scenario::script::{ScriptedRound, TurnId};

#[derive(Default)]
pub struct Running<'a> {
    pub id: TurnId,
    pub progress: Progress,
    /// The id of the request that started the turn, and the turn's run id.
    pub request: u64,
    pub run: String,
    /// Whether the heartbeat succeeded, once it has ended.
    pub woke: Option<bool>,
    pub has_spawned: bool,
    pub has_replied: bool,
    /// Whether the model's last message had no visible text.
    pub owes_answer: bool,
    /// A round whose tools wait for something that the scenario has yet to do.
    pub held_round: Option<&'a ScriptedRound>,
    /// Whether the turn is left in its tool call, for the gateway to be killed.
    pub is_abandoned: bool,
    /// The size of the turn's last request, in tokens.
    pub size: u64,
    /// A request that is left unanswered, either until later or because the user stops the turn.
    pub held: Option<PendingRequest>,
}

/// Says whether the tools of this round wait for a steering message or an interruption.
pub fn is_held(round: &ScriptedRound) -> bool {
    round.steer.is_some() || round.interruption.is_some()
}
