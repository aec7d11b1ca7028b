//! How an attempt begins: the history that the engine is given, and the prompt.

use super::Flow;
use super::hooks::Contributions;
use super::messages::HEARTBEAT_POLL;
use super::profile::{FailedReplies, Retry};
use super::turn::Run;
use crate::contract::Message;
use crate::scenario::script::TurnKind;

const GO_ON: &str = "The last request did not go through. Carry on with the user's request from where \
    the conversation stands, and do not repeat tool calls that have already given their results.";

pub struct Opening {
    pub history: Vec<Message>,
    pub prompt: String,
    pub user: User,
    /// The turn's messages from earlier attempts that the history leaves out.
    pub work: Vec<Message>,
}

/// What the prompt of an attempt is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum User {
    /// The user's message, which now enters the transcript.
    New,
    /// The same message, which an earlier attempt has stored.
    Stored,
    /// The host's own words, which are never stored.
    Absent,
}

impl Run<'_> {
    pub fn opening(&self) -> Opening {
        let mut transcript = self.scope.session.transcript.borrow_mut();
        let (prompt, start) = (self.prompt(), transcript.start());
        let mut work = Vec::new();
        let (before, prompt, user) = match (self.admitted, self.profile.retry) {
            (None, _) | (_, Retry::Repeats) => {
                (None, prompt, if self.is_hidden() { User::Absent } else { User::New })
            }
            (Some(admitted), Retry::Resumes) => {
                work = transcript.messages_from(start.max(admitted + 1));
                (Some(admitted), prompt, User::Stored)
            }
            (Some(admitted), Retry::Continues) => {
                let has_moved_on =
                    transcript.entries().len() > admitted + 1 || start != self.history_start;
                if has_moved_on || !self.profile.has_durable_turns {
                    (None, GO_ON.into(), User::Absent)
                } else {
                    (Some(admitted), format!("{GO_ON}\n\nThe request was:\n{prompt}"), User::Absent)
                }
            }
        };
        let mut history = match before {
            Some(admitted) => transcript.history_before(admitted),
            None => transcript.history().to_vec(),
        };
        if self.profile.failed_replies == FailedReplies::KeptUnlessLast {
            history.pop_if(|last| last.is_failed_reply());
        }
        Opening { history, prompt, user, work }
    }

    /// Whether this is an announcement whose prompt the host neither stores nor commits.
    fn is_hidden(&self) -> bool {
        let is_announcement = matches!(self.turn.kind, TurnKind::Announcement { .. });
        is_announcement && self.profile.has_durable_turns && !self.profile.commits_announcements
    }

    pub fn prompt(&self) -> String {
        let text = &self.turn.user.text;
        match self.turn.kind {
            TurnKind::User => text.clone(),
            TurnKind::Child { .. } => format!(
                "[Subagent Context] You are a subagent, and report to your requester.\n\n[Subagent Task]\n{text}"
            ),
            TurnKind::Announcement { child } => {
                let result = &self.gateway.script.turns[child].reply.text;
                format!(
                    "[Internal task completion event]\nA subagent has finished. Its result:\n{result}"
                )
            }
        }
    }

    /// The prompt as the model gets it.
    pub fn decorate(&self, prompt: &str, added: &Contributions) -> String {
        let mut prompt = prompt.to_owned();
        if self.profile.stores_decorated_prompt {
            prompt.insert_str(
                0,
                &jiff::Timestamp::now().strftime("[%a %Y-%m-%d %H:%M UTC] ").to_string(),
            );
        }
        [&added.before_prompt[..], &[prompt], &added.after_prompt].concat().join("\n\n")
    }

    /// Puts the user's message in the transcript.
    pub fn admit(&mut self, prompt: &str, decorated: &str) -> Flow<Message> {
        let text = match self.profile {
            profile if profile.stores_decorated_prompt => decorated,
            profile if profile.stores_commands && self.is_heartbeat() => HEARTBEAT_POLL,
            _ => prompt,
        };
        let message = self.gateway.author.admitted(text, self.turn.spec.image, &self.id);
        self.admitted = Some(self.scope.session.append(message.clone())?);
        Ok(message)
    }
}
