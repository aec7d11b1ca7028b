//! How an attempt begins: the history that the engine is given, and the prompt.

use serde_json::json;

use super::flow::Flow;
use super::hooks::Contributions;
use super::messages::{enveloped, with_media_note};
use super::profile::{FailedReplies, Protocol, Retry};
use super::turn::Run;
use crate::contract::{HEARTBEAT_POLL, Message, Role};
use crate::scenario::Via;
use crate::scenario::script::TurnKind;

const GO_ON: &str = "The last request did not go through. Carry on with the user's request from where \
    the conversation stands, and do not repeat tool calls that have already given their results.";

const RECOVER: &str = "[System] The gateway restarted during your last turn. A tool call without a \
    result may or may not have run. Check, and then finish the user's request.";

const UNANSWERED: &str = "[An earlier message of the user's has had no answer yet]";
/// How a prompt opens if it comes from another session, and is not stored.
const RELAYED: &str = "[Inter-session message]\n";
const HEARTBEAT: &str = "This is a heartbeat. See to the events below, if there are any.";

#[derive(Default)]
pub struct Prompt {
    /// The attempt's prompt without any quoted message. The tool loop's `assemble` gets this.
    pub own: String,
    /// The prompt including any quoted message. The first `assemble` and the model get this.
    pub whole: String,
}

pub struct AttemptStart {
    pub history: Vec<Message>,
    pub prompt: Prompt,
    pub user: User,
    /// The turn's messages from earlier attempts that the history leaves out.
    pub work: Vec<Message>,
}

/// Where the prompt of an attempt comes from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum User {
    /// The user's message, which now enters the transcript.
    #[default]
    New,
    /// The user's message, which an earlier attempt has already stored.
    Stored,
    /// A subagent's announcement. It is not stored, but `afterTurn` and ingest get it.
    Announcer,
    /// The host's request to continue, which is never passed to an engine to store.
    Absent,
}

impl Prompt {
    /// Builds a prompt that quotes `earlier`, a user message that is missing from the history.
    fn quoting(earlier: Option<&str>, own: String) -> Self {
        let whole = earlier
            .map_or_else(|| own.clone(), |earlier| format!("{UNANSWERED}\n{earlier}\n\n{own}"));
        Self { own, whole }
    }
}

impl Run<'_> {
    /// If the transcript ends with the user message of an aborted turn, removes it so that this
    /// turn's prompt can quote it. A chat turn skips this, because its message is stored too early.
    pub fn withdraw_aborted_turn(&mut self) {
        let session = &self.scope.session;
        let aborted = session.aborted_input.take().filter(|_| self.turn.spec.via != Via::Chat);
        let withdrawn = aborted.and_then(|index| session.transcript.borrow_mut().withdraw(index));
        self.unanswered = withdrawn.map(|message| message.text());
    }

    pub fn opening(&self) -> AttemptStart {
        let mut transcript = self.scope.session.transcript.borrow_mut();
        let prompt = Prompt::quoting(self.unanswered.as_deref(), self.prompt());
        let (start, mut work) = (transcript.start(), Vec::new());
        let (before, prompt, user) = match (self.admitted, self.profile.retry) {
            (None, _) | (_, Retry::Repeats) => {
                let is_announcement = matches!(self.turn.kind, TurnKind::Announcement { .. });
                let is_stored = !is_announcement || self.profile.stores_announcements;
                (None, prompt, if is_stored { User::New } else { User::Announcer })
            }
            (Some(admitted), Retry::Resumes) => {
                work = transcript.messages_from(start.max(admitted + 1));
                (Some(admitted), prompt, User::Stored)
            }
            (Some(admitted), Retry::Continues) => {
                let has_moved_on =
                    transcript.entries().len() > admitted + 1 || start != self.history_start;
                let is_left_out = !has_moved_on && self.profile.protocol == Protocol::Durable;
                let quoted = is_left_out.then_some(prompt.whole.as_str());
                (
                    is_left_out.then_some(admitted),
                    Prompt::quoting(quoted, self.request_for_answer().unwrap_or(GO_ON).into()),
                    if self.profile.protocol == Protocol::Transitional {
                        User::Stored
                    } else {
                        User::Absent
                    },
                )
            }
        };
        let mut history = match before {
            Some(admitted) => transcript.history_before(admitted),
            None => transcript.history().to_vec(),
        };
        if self.profile.failed_replies == FailedReplies::KeptUnlessLast {
            history.pop_if(|last| last.is_failed_reply());
        }
        AttemptStart { history, prompt, user, work }
    }

    pub fn prompt(&self) -> String {
        let text = &self.turn.user.text;
        match self.turn.kind {
            // In this case the heartbeat's text goes into the runtime context message.
            TurnKind::User if self.is_heartbeat() && self.runtime_context.is_some() => {
                HEARTBEAT.into()
            }
            TurnKind::User => match &self.turn.spec.sender {
                Some(sender) if self.profile.stores_decorated_prompt => enveloped(text, sender),
                _ => text.clone(),
            },
            TurnKind::Recovery => RECOVER.into(),
            TurnKind::Child { .. } => format!(
                "[Subagent Context] You report to your requester.\n\n[Subagent Task]\n{text}"
            ),
            TurnKind::Announcement { child } => {
                let child = &self.env.script.turns[child];
                let (task, result) = (&child.user.text, &child.reply.text);
                let source = if self.profile.stores_announcements { "" } else { RELAYED };
                format!("{source}[Internal task completion event]\nTask: {task}\nResult: {result}")
            }
        }
    }

    /// Returns the prompt as the model gets it, with any timestamp and the hooks' text.
    pub fn decorate(&self, prompt: &str, added: &Contributions) -> String {
        let mut prompt = prompt.to_owned();
        if self.profile.stores_decorated_prompt {
            prompt.insert_str(
                0,
                &self
                    .env
                    .process
                    .backend
                    .clock()
                    .timestamp()
                    .strftime("[%a %Y-%m-%d %H:%M UTC] ")
                    .to_string(),
            );
        }
        [&added.before_prompt[..], &[prompt], &added.after_prompt].concat().join("\n\n")
    }

    /// Stores the host's context message and returns it, if it stays in this model's history.
    pub fn keep_runtime_context(&self) -> Option<Message> {
        let kept = self.runtime_context_as(Role::Custom)?;
        self.scope.session.transcript.borrow_mut().keep_runtime_context(kept.clone());
        Some(kept)
    }

    pub fn runtime_context_as(&self, role: Role) -> Option<Message> {
        self.runtime_context.clone().filter(|message| message.role() == role)
    }

    /// Puts the user's message in the transcript.
    pub fn admit(&mut self, prompt: &str, decorated: &str) -> Flow<Message> {
        let text = match self.profile {
            profile if profile.stores_decorated_prompt => decorated,
            _ if self.turn.spec.unseen && self.turn.spec.injected => decorated,
            profile if profile.stores_commands && self.is_heartbeat() => HEARTBEAT_POLL,
            _ => prompt,
        };
        let mut message = self.env.author.admitted(text, self.turn.spec.image, &self.id);
        if let Some(name) =
            self.turn.spec.sender.as_deref().filter(|_| !self.profile.has_session_files)
        {
            message = message.edited(|fields| fields["__openclaw"]["senderName"] = name.into());
        }
        if self.turn.kind == TurnKind::Recovery {
            message = message.edited(|fields| {
                fields["__openclaw"]["senderIsOwner"] = false.into();
                fields["provenance"] = json!({
                    "kind": "internal_system",
                    "sourceSessionKey": self.scope.session.key,
                    "sourceTool": "main_session_restart_recovery",
                });
            });
        }
        if self.turn.spec.image && !self.profile.stores_images {
            message = with_media_note(&message);
        }
        if let Some(first) = self.admitted.filter(|_| self.profile.repeats_keep_their_time) {
            let transcript = self.scope.session.transcript.borrow();
            let time = &transcript.entries()[first].message.value()["timestamp"];
            message = message.edited(|fields| fields["timestamp"] = time.clone());
        }
        self.admitted = Some(self.scope.session.append(message.clone())?);
        Ok(message)
    }
}
