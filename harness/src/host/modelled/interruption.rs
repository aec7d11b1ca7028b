//! What can happen to a turn while its tools run: a new message, an abort or a kill.

use super::ending::Ending;
use super::flow::Flow;
use super::profile::FailedReplies;
use super::turn::Run;
use crate::contract::Message;
use crate::scenario::script::ScriptedRound;
use crate::scenario::{Interruption, ToolResult};

const ABORTED: &str = "the tool call was aborted";

impl Run<'_> {
    /// Stores and returns the message that the user sent during this round, if there is one.
    pub fn take_steering(&mut self, round: &ScriptedRound) -> Flow<Option<Message>> {
        let Some(steer) = &round.steer else { return Ok(None) };
        let session = &self.scope.session;
        let mut message = self.env.author.admitted(&steer.text, false, &session.ids.uuid());
        if !self.profile.has_session_files {
            message = message.edited(|fields| {
                fields["__openclaw"]["steerTargetRunId"] = self.id.as_str().into()
            });
        }
        self.is_steered = true;
        session.append(message.clone()).map(|_| Some(message))
    }

    /// Ends the attempt if this round is interrupted. Adds what the host then stores to `work`.
    pub fn interrupt(
        &self,
        round: &ScriptedRound,
        work: &mut Vec<Message>,
    ) -> Flow<Option<Ending>> {
        let (session, author) = (&self.scope.session, &self.env.author);
        match round.interruption {
            None => Ok(None),
            Some(Interruption::Kill) => {
                session.awaits_recovery.set(self.profile.recovers_killed_turns);
                Ok(Some(Ending::Killed))
            }
            Some(Interruption::Abort) => {
                let stores_failures = self.profile.failed_replies != FailedReplies::Dropped;
                for call in round.calls.iter().filter(|_| stores_failures) {
                    let result =
                        author.tool_result(&call.id, &call.name, ABORTED, ToolResult::Error);
                    session.append(result.clone())?;
                    work.push(result);
                }
                Ok(Some(Ending::Aborted))
            }
        }
    }
}
