//! Steers or stops a turn while the recorder holds its tool, and follows the recovery from a kill.

use std::time::Duration;

use serde_json::{Value, json};

use super::playback::{PlayResult, Playback};
use crate::scenario::Interruption;
use crate::scenario::script::{ScriptedRound, TurnId};
use crate::trace::Kind;

/// How long the gateway gets to queue a steering message. No event says that it has.
const STEERING_PAUSE: Duration = Duration::from_secs(2);
/// How long after its start a gateway may take to begin a recovery turn.
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(30);

impl Playback<'_> {
    /// Does what the scenario wants to happen while the first call of this round runs.
    pub async fn inject_interruption(&mut self, index: usize, round: &ScriptedRound) -> PlayResult {
        let query = json!(round.calls[0].input.text);
        let key = self.key(&self.script.turns[self.running[index].id].session);
        self.command("awaitTool", query.clone()).await?;
        self.command("idle", Value::Null).await?;
        match (round.interruption, &round.steer) {
            (Some(Interruption::Abort), _) => self.abort(index)?,
            // The next act kills the gateway.
            (Some(Interruption::Kill), _) => self.running[index].is_abandoned = true,
            (None, Some(steer)) => {
                let run = uuid::Uuid::new_v4().to_string();
                let params =
                    json!({ "sessionKey": key, "message": steer.text, "idempotencyKey": run });
                self.request_setup("chat.send", params).await?;
                self.wait_while_active(STEERING_PAUSE, |_| false).await?;
                self.command("idle", Value::Null).await?;
                self.command("releaseTool", query).await?;
            }
            (None, None) => {}
        }
        Ok(())
    }

    /// Answers the turns that the restarted gateway begins by itself, if it begins any.
    pub async fn play_recovery(&mut self, ids: &[TurnId]) -> PlayResult {
        self.begin(ids.iter().copied());
        self.plan_turns(ids).await?;
        self.wait_while_active(RECOVERY_TIMEOUT, |it| {
            it.running.iter().all(|turn| turn.has_replied)
        })
        .await?;
        self.settle().await?;
        for turn in self.running.iter().filter(|turn| turn.has_replied) {
            self.journal.note_for(turn.id, Kind::Outcome { failed: false });
        }
        Ok(())
    }
}
