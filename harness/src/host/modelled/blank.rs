//! What the host does about a reply without visible text.

use super::ending::Ending;
use super::flow::Flow;
use super::profile::BlankReplies;
use super::turn::Run;
use crate::host::model::Move;
use crate::scenario::script::READ_TOOL;
use crate::scenario::{ReplyEnd, ToolResult};

const ANSWER_NOW: &str = "Your last message showed the user nothing. Write the answer now, from \
    where the conversation stands.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// Another attempt follows, whose prompt asks for the answer.
    Retry,
    /// The host asks for the answer in a request that it makes without the engine. The answer enters
    /// the transcript, but is never committed.
    FinalAnswer,
}

impl Run<'_> {
    /// Chooses the remedy for a blank reply, and returns the ending of its attempt.
    pub fn after_blank_reply(&mut self) -> Ending {
        let spec = &self.turn.spec;
        let mut calls = self.turn.rounds.iter().flat_map(|round| &round.calls);
        let can_repeat = calls.all(|call| call.name == READ_TOOL && call.ends != ToolResult::Error);
        let is_awaited = !self.is_heartbeat() && spec.sender.is_none();
        self.remedy = match self.profile.blank_replies {
            // The subagent's report will be the answer.
            _ if self.has_child => None,
            BlankReplies::Refused if is_awaited && self.turn.rounds.is_empty() => {
                Some(Remedy::Retry)
            }
            BlankReplies::Refused if is_awaited => Some(Remedy::FinalAnswer),
            BlankReplies::Retried if can_repeat && spec.ends != ReplyEnd::Silent => {
                Some(Remedy::Retry)
            }
            _ => None,
        };
        if self.remedy == Some(Remedy::Retry) { Ending::Again } else { Ending::Replied }
    }

    /// Returns the prompt of an attempt that follows a blank reply.
    pub fn request_for_answer(&self) -> Option<&'static str> {
        (self.remedy == Some(Remedy::Retry)).then_some(ANSWER_NOW)
    }

    pub fn store_final_answer(&self) -> Flow {
        if self.remedy == Some(Remedy::FinalAnswer) {
            let session = &self.scope.session;
            session.append(self.models_message(Move::Reply, session.usage.reported()))?;
        }
        Ok(())
    }
}
