//! A scenario made concrete for one execution: every turn spelt out, every text marked.
//!
//! Both hosts play a script, and the rules read it as the truth about what was said.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{DEFAULT_SESSION, Expect, Interruption, Model, Spawn, Step, ToolResult, Turn};
use crate::contract::{Edge, Marker};

/// A one-pixel PNG, in base64.
pub const IMAGE: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// The tool of a call that names none.
pub const READ_TOOL: &str = "read";
pub const SPAWN_TOOL: &str = "sessions_spawn";

/// What another plugin puts before the user's words in a turn with `injected`.
pub const INJECTED: &str =
    "<relevant-memories>\n- The user once asked about qzinjected.\n</relevant-memories>";
/// A word that stands only in [`INJECTED`].
pub const INJECTED_WORD: &str = "qzinjected";
/// A word that stands only in the metadata that some hosts put before a group chat's message.
pub const ENVELOPE_WORD: &str = "qzenvelope";

/// The largest tool result that a probe searches for. An engine may keep a larger one in a file
/// that its search does not cover.
const MAX_PROBED_RESULT_BYTES: usize = 4_000;

/// An index into [`Script::turns`].
pub type TurnId = usize;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Script {
    /// The seed of all random values in this execution.
    pub seed: u32,
    /// Unique to this execution. It is in every marker, and hosts put it in every session key.
    pub nonce: u32,
    pub model: Model,
    /// Whether the scenario asks for a twin.
    pub has_twin: bool,
    pub acts: Vec<Act>,
    /// Every turn in the order written, with a subagent's turns after their parent's.
    pub turns: Vec<ScriptedTurn>,
    /// What each marker stands for, by its index.
    pub blocks: Vec<Block>,
    /// The turns that ask about an earlier one. Only a comparison has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<super::Question>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Act {
    /// The index of the step that this comes from.
    pub step: usize,
    /// The model's context window.
    pub window: u32,
    pub action: Action,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a script is made once and never moved")]
pub enum Action {
    /// Turns that run at the same time; mostly just one.
    Turns(Vec<TurnId>),
    /// Any step but `turn`, `together`, `sweep` and `window`.
    Other(Step),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptedTurn {
    pub step: usize,
    pub session: String,
    /// How many resets the session has had.
    pub epoch: u32,
    pub kind: TurnKind,
    /// The turn as written, for its options.
    pub spec: Turn,
    pub user: MarkedText,
    pub rounds: Vec<ScriptedRound>,
    pub spawn: Option<ScriptedSpawn>,
    /// The reasoning of a first try at the reply that holds nothing else.
    pub lone_reasoning: Option<MarkedText>,
    pub reasoning: Option<MarkedText>,
    pub reply: MarkedText,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnKind {
    User,
    /// A subagent's run. The host wraps `user`, its task, in words of its own.
    Child {
        parent: TurnId,
    },
    /// The parent's reply to the news that its subagent ended. The host writes the prompt.
    Announcement {
        child: TurnId,
    },
    /// The turn that the host starts after it was killed during a tool call. The host writes the
    /// prompt.
    Recovery,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptedRound {
    pub reasoning: Option<MarkedText>,
    pub says: Option<MarkedText>,
    pub calls: Vec<ScriptedCall>,
    pub has_progress: bool,
    pub steer: Option<MarkedText>,
    pub interruption: Option<Interruption>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptedCall {
    pub id: String,
    pub name: String,
    pub input: MarkedText,
    pub with: BTreeMap<String, String>,
    pub result: MarkedText,
    pub ends: ToolResult,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptedSpawn {
    pub spec: Spawn,
    /// The id of the `sessions_spawn` call.
    pub call_id: String,
    pub child: TurnId,
    pub announcement: TurnId,
}

/// A text, and its marker unless it is bare.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MarkedText {
    pub text: String,
    pub marker: Option<Marker>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Block {
    pub part: Part,
    /// The literal words before the first marker.
    pub words: String,
    /// The turns that hold it: more than one if it is labelled.
    pub turns: Vec<TurnId>,
    /// Whether the text states its marker's [fact](crate::contract::fact).
    pub has_fact: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    User,
    Reasoning,
    /// What the model says beside its tool calls.
    Remark,
    Arguments,
    Result,
    Reply,
}

impl Act {
    pub fn empties_state(&self) -> bool {
        matches!(&self.action, Action::Other(Step::Fault(fault)) if fault.empties_state())
    }
}

impl Action {
    /// Returns the session that this resets, if it is a reset.
    pub fn reset_session(&self) -> Option<&str> {
        match self {
            Self::Other(Step::Reset(reset)) => Some(session_name(reset.session.as_ref())),
            _ => None,
        }
    }
}

impl ScriptedTurn {
    /// Identifies the turn's conversation: its session between two resets.
    pub fn conversation(&self) -> (&str, u32) {
        (&self.session, self.epoch)
    }

    /// Returns the markers that a recall probe searches for. A lossless engine must also find a
    /// tool result and the end of the reply.
    pub fn probes(&self, is_lossless: bool) -> Vec<(Marker, Edge)> {
        let mut texts = vec![
            (&self.user, Edge::Start),
            (&self.reply, if is_lossless { Edge::End } else { Edge::Start }),
        ];
        let first_call = self.rounds.iter().flat_map(|round| &round.calls).next();
        let result = first_call
            .map(|call| &call.result)
            .filter(|it| it.text.len() <= MAX_PROBED_RESULT_BYTES);
        texts.extend(result.filter(|_| is_lossless).map(|result| (result, Edge::Start)));
        texts.into_iter().filter_map(|(said, edge)| Some((said.marker?, edge))).collect()
    }

    /// Returns the turn's texts, step by step. The texts of one tool round share a step.
    pub fn steps(&self) -> impl Iterator<Item = Vec<&MarkedText>> {
        let rounds = self.rounds.iter().flat_map(|round| {
            let calls = round.calls.iter().flat_map(|call| [&call.input, &call.result]);
            let own = calls.chain(&round.reasoning).chain(&round.says).collect();
            std::iter::once(own).chain(round.steer.iter().map(|steer| vec![steer]))
        });
        let reply = self.lone_reasoning.iter().chain(&self.reasoning).chain([&self.reply]);
        [vec![&self.user]].into_iter().chain(rounds).chain([reply.collect()])
    }
}

impl ScriptedCall {
    pub fn arguments(&self) -> Value {
        let mut arguments = json!({ "path": "notes.txt" });
        self.with.iter().for_each(|(name, text)| arguments[name] = text.as_str().into());
        arguments["query"] = self.input.text.as_str().into();
        arguments
    }
}

impl Script {
    /// Returns each `expect` step, with its index.
    pub fn expectations(&self) -> impl Iterator<Item = (usize, &Expect)> {
        self.acts.iter().filter_map(|act| match &act.action {
            Action::Other(Step::Expect(expect)) => Some((act.step, expect)),
            _ => None,
        })
    }

    /// Returns the phrases that some prompt must contain, each once.
    pub fn expected_phrases(&self) -> Vec<String> {
        let phrases = self.expectations().flat_map(|(_, expect)| expect.required());
        BTreeSet::from_iter(phrases).into_iter().cloned().collect()
    }

    /// Returns a marker that no text holds.
    pub fn unused_marker(&self) -> Marker {
        Marker { nonce: self.nonce, index: self.blocks.len() as u32 }
    }

    /// Returns the text block that a marker stands for, or `None` if the marker is from another
    /// execution.
    pub fn block(&self, marker: Marker) -> Option<&Block> {
        self.blocks.get(marker.index as usize).filter(|_| marker.nonce == self.nonce)
    }
}

pub fn session_name(session: Option<&String>) -> &str {
    session.map_or(DEFAULT_SESSION, String::as_str)
}
