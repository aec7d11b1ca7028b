//! The scripted model: whether it accepts a request, and what it says next in a turn.

use serde_json::{Value, json};

use crate::config::RecallProbe;
use crate::contract::{Message, SILENT_REPLY, tokens};
use crate::scenario::script::{
    MarkedText, SPAWN_TOOL, Script, ScriptedCall, ScriptedRound, ScriptedSpawn, ScriptedTurn,
};
use crate::scenario::{ContextMode, Failure, Question, ReplyEnd};
use crate::trace::Response;

/// The parts of a request that count towards its size, and the model's window.
#[derive(Debug, Clone, Copy)]
pub struct RequestSize<'a> {
    pub messages: &'a [Message],
    pub addition: &'a str,
    /// The size of the host's own system prompt.
    pub system_tokens: u64,
    pub window: u32,
}

#[derive(Debug, Clone, Copy)]
pub enum ModelAction<'a> {
    Tools(&'a ScriptedRound),
    Spawn(&'a ScriptedSpawn),
    /// A call of the plugin's recall tool, for the answer to the turn's question.
    Search(&'a Question, &'a RecallProbe),
    /// The turn's reasoning and reply.
    Reply,
    /// A first try at the reply, without visible text.
    Blank,
    Overflow {
        injected: bool,
    },
    ServerError,
    BadRequest,
    /// No answer: the user stops the turn.
    Abort,
}

/// One message of the model.
#[derive(Default)]
pub struct ModelMessage<'a> {
    pub reasoning: Option<&'a str>,
    pub text: &'a str,
    /// The id, name and arguments of each tool call.
    pub calls: Vec<(&'a str, &'a str, Value)>,
    /// Whether it stops at the output limit.
    pub is_cut_off: bool,
}

/// The model's progress through one turn. It is kept across the host's retries.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    rounds: usize,
    has_spawned: bool,
    has_failed: bool,
    has_tried_reply: bool,
}

impl Progress {
    /// Returns the model's answer to a request, and the request's size as reported in the usage or
    /// in the refusal.
    pub fn answer<'a>(
        &mut self,
        turn: &'a ScriptedTurn,
        load: RequestSize,
    ) -> (ModelAction<'a>, u64) {
        let window = u64::from(load.window);
        let estimate = tokens::of_messages(load.messages) + tokens::of_text(load.addition);
        let size = turn.spec.usage.map_or(estimate + load.system_tokens, u64::from);
        let room = window.saturating_sub(load.system_tokens);
        if turn.spec.usage.is_none() && tokens::is_over(load.messages, load.addition, room) {
            return (ModelAction::Overflow { injected: false }, size);
        }
        match self.advance(turn) {
            refusal @ ModelAction::Overflow { .. } => (refusal, size.max(window + 1)),
            next => (next, size),
        }
    }

    /// Returns the model's next answer to a request that fits the window.
    pub fn advance<'a>(&mut self, turn: &'a ScriptedTurn) -> ModelAction<'a> {
        if let Some(round) = turn.rounds.get(self.rounds) {
            self.rounds += 1;
            return ModelAction::Tools(round);
        }
        if let Some(spawn) = turn.spawn.as_ref().filter(|_| !self.has_spawned) {
            self.has_spawned = true;
            return ModelAction::Spawn(spawn);
        }
        match turn.spec.fail.filter(|_| !std::mem::replace(&mut self.has_failed, true)) {
            None => {
                let is_first = !std::mem::replace(&mut self.has_tried_reply, true);
                let is_visible = matches!(turn.spec.ends, ReplyEnd::Stop | ReplyEnd::CutOff);
                if is_first && !is_visible { ModelAction::Blank } else { ModelAction::Reply }
            }
            Some(Failure::Overflow) => ModelAction::Overflow { injected: true },
            Some(Failure::ServerError) => ModelAction::ServerError,
            Some(Failure::BadRequest) => ModelAction::BadRequest,
            Some(Failure::Abort) => ModelAction::Abort,
        }
    }

    /// Returns how many rounds of tool calls the model has made.
    pub fn rounds(&self) -> usize {
        self.rounds
    }
}

impl<'a> ModelAction<'a> {
    /// Returns what the model says in this move of a turn. A refusal says nothing.
    pub fn message(self, script: &'a Script, turn: &'a ScriptedTurn) -> ModelMessage<'a> {
        let text = |said: &'a Option<MarkedText>| said.as_ref().map(|said| said.text.as_str());
        let call = |it: &'a ScriptedCall| (it.id.as_str(), it.name.as_str(), it.arguments());
        match self {
            Self::Tools(round) => ModelMessage {
                reasoning: text(&round.reasoning),
                text: text(&round.says).unwrap_or_default(),
                calls: round.calls.iter().map(call).collect(),
                is_cut_off: false,
            },
            Self::Spawn(spawn) => ModelMessage {
                calls: vec![(&spawn.call_id, SPAWN_TOOL, spawn_arguments(script, spawn))],
                ..ModelMessage::default()
            },
            Self::Reply => ModelMessage {
                reasoning: text(&turn.reasoning),
                text: &turn.reply.text,
                calls: Vec::new(),
                is_cut_off: turn.spec.ends == ReplyEnd::CutOff,
            },
            Self::Blank => ModelMessage {
                reasoning: text(&turn.lone_reasoning),
                text: if turn.spec.ends == ReplyEnd::Silent { SILENT_REPLY } else { "" },
                ..ModelMessage::default()
            },
            _ => ModelMessage::default(),
        }
    }

    pub fn response(self) -> Response {
        match self {
            Self::Tools(_) | Self::Spawn(_) | Self::Search(..) => Response::ToolCalls,
            Self::Reply => Response::Reply,
            Self::Blank => Response::Blank,
            Self::Overflow { injected } => Response::Overflow { injected },
            Self::ServerError => Response::ServerError,
            Self::BadRequest => Response::BadRequest,
            Self::Abort => Response::Aborted,
        }
    }
}

/// Returns the arguments of the model's call to [`SPAWN_TOOL`].
fn spawn_arguments(script: &Script, spawn: &ScriptedSpawn) -> Value {
    let mut arguments = json!({ "task": script.turns[spawn.child].user.text });
    if spawn.spec.context == ContextMode::Fork {
        arguments["context"] = "fork".into();
    }
    if let Some(millis) = spawn.spec.ttl_ms {
        arguments["runTimeoutSeconds"] = millis.div_ceil(1_000).into();
    }
    arguments
}
