//! What the host does about a reply without visible text.

use super::ending::{BlankReplyAction, Ending};
use super::flow::Flow;
use super::profile::BlankReplies;
use super::turn::Run;
use crate::host::model::ModelAction;
use crate::scenario::script::READ_TOOL;
use crate::scenario::{ReplyEnd, ToolResult};

const ANSWER_NOW: &str = "Your last message showed the user nothing. Write the answer now, from \
    where the conversation stands.";

impl Run<'_> {
    /// Chooses the remedy for a blank reply, and returns the ending of its attempt.
    pub fn after_blank_reply(&mut self) -> Ending {
        let spec = &self.turn.spec;
        let mut calls = self.turn.rounds.iter().flat_map(|round| &round.calls);
        let can_repeat = calls.all(|call| call.name == READ_TOOL && call.ends != ToolResult::Error);
        let is_refused = match self.profile.blank_replies {
            BlankReplies::Accepted => false,
            BlankReplies::AcceptedIfSilent => spec.ends != ReplyEnd::Silent,
            BlankReplies::AcceptedUnlessAwaited => !self.is_heartbeat() && spec.sender.is_none(),
        };
        // After a spawn, the subagent's report will be the answer.
        self.remedy = if !is_refused || self.has_child {
            None
        } else if self.profile.asks_for_final_answer && !self.turn.rounds.is_empty() {
            Some(BlankReplyAction::FinalAnswer)
        } else {
            can_repeat.then_some(BlankReplyAction::Retry)
        };
        if self.remedy == Some(BlankReplyAction::Retry) { Ending::Again } else { Ending::Replied }
    }

    /// Returns the prompt of an attempt that follows a blank reply.
    pub fn request_for_answer(&self) -> Option<&'static str> {
        (self.remedy == Some(BlankReplyAction::Retry)).then_some(ANSWER_NOW)
    }

    pub fn store_final_answer(&self) -> Flow {
        if self.remedy == Some(BlankReplyAction::FinalAnswer) {
            let session = &self.scope.session;
            session.append(self.models_message(ModelAction::Reply, session.usage.reported()))?;
        }
        Ok(())
    }
}
