//! One turn: what the user says, what the model does, and what goes wrong.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Text, is_default};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Turn {
    /// The session's name: `main` by default, or `agent/name` for another agent's.
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub user: Text,
    /// The name of the user in a group chat. Hosts from 2026.8 on store it beside the message, and
    /// 2026.3 in blocks of metadata before its words.
    #[serde(skip_serializing_if = "is_default")]
    pub sender: Option<String>,
    /// Whether the user's message carries an image.
    #[serde(skip_serializing_if = "is_default")]
    pub image: bool,
    /// Whether another plugin's prompt hook puts recalled text, in tags, before the user's words.
    /// An `unseen` turn is then stored with that text, as 2026.3 did.
    #[serde(skip_serializing_if = "is_default")]
    pub injected: bool,
    /// The tool calls that the model makes before it replies, one request each.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Vec<Round>,
    /// A subagent that the model starts after its tool calls.
    #[serde(skip_serializing_if = "is_default")]
    pub spawn: Option<Spawn>,
    #[serde(skip_serializing_if = "is_default")]
    pub reply: Text,
    /// How the model's first try at the reply ends.
    #[serde(skip_serializing_if = "is_default")]
    pub ends: ReplyEnd,
    /// Whether each of the model's messages opens with signed reasoning.
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: bool,
    /// Whether the signature of that reasoning holds an item of OpenAI's Responses API, whatever the
    /// scenario's `api` is.
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning_item: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub via: Via,
    /// What happens, once, in place of the reply.
    #[serde(skip_serializing_if = "is_default")]
    pub fail: Option<Failure>,
    /// Whether the host's timeout fires while the engine compacts after an overflow.
    #[serde(skip_serializing_if = "is_default")]
    pub times_out: bool,
    /// The prompt tokens that the provider reports. If this is set, the provider accepts a request
    /// of any size.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Option<u32>,
    /// What happens to the turn's commit.
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<CommitFault>,
    /// Whether the slot names `legacy` for this turn, so that the engine never sees it.
    #[serde(skip_serializing_if = "is_default")]
    pub unseen: bool,
    /// Whether the reply of an `unseen` turn is stored as older releases did, with a string as its content.
    #[serde(skip_serializing_if = "is_default")]
    pub old_format: bool,
    /// How many such turns there are, each with new text. The default is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub times: Option<u32>,
}

impl Turn {
    /// Returns about how many model requests one such turn makes, with those of its subagent.
    pub fn requests(&self) -> u64 {
        let count = |count: Option<u32>| u64::from(count.unwrap_or(1));
        let rounds = self.tools.iter().map(|it| count(it.times) * count(it.parallel).div_ceil(4));
        1 + rounds.sum::<u64>() + if self.spawn.is_some() { 3 } else { 0 }
    }

    /// Returns about how many tokens one such turn adds to its session and to a subagent's.
    pub fn tokens(&self) -> u64 {
        let count = |count: Option<u32>| u64::from(count.unwrap_or(1));
        let of_round = |round: &Round| {
            let more = round.more_calls.iter().map(|it| it.arguments.tokens() + it.result.tokens());
            let first = count(round.parallel)
                .saturating_mul(round.arguments.tokens() + round.result.tokens());
            let once = more
                .chain(round.says.iter().chain(&round.steer).map(Text::tokens))
                .fold(first, u64::saturating_add);
            once.saturating_mul(count(round.times))
        };
        let spawned = self.spawn.iter().flat_map(|spawn| [&spawn.task, &spawn.reply]);
        let spoken = spawned.chain([&self.user, &self.reply]).map(Text::tokens);
        spoken.chain(self.tools.iter().map(of_round)).fold(0, u64::saturating_add)
    }

    /// Returns what stops the turn during a tool call, if anything does.
    pub fn interruption(&self) -> Option<Interruption> {
        self.tools.iter().find_map(|round| round.interrupted)
    }

    pub fn is_steered(&self) -> bool {
        self.tools.iter().any(|round| round.steer.is_some())
    }

    /// Says whether the scenario itself may leave the user without a reply, whatever the engine.
    pub fn is_staged_to_fail(&self) -> bool {
        matches!(self.fail, Some(Failure::BadRequest | Failure::Abort))
            || self.interruption().is_some()
    }
}

/// One assistant message of tool calls, and their results.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Round {
    /// The tool's name. The default is `read`.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// What the model says beside its calls.
    #[serde(skip_serializing_if = "is_default")]
    pub says: Option<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub arguments: Text,
    /// More arguments of each call, by name, such as `command`.
    #[serde(skip_serializing_if = "is_default")]
    pub with: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub result: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub ends: ToolResult,
    /// How many calls the message holds. The default is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub parallel: Option<u32>,
    /// More calls in the same message, each with texts of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub more_calls: Vec<CallSpec>,
    /// Whether the provider numbers its call ids afresh, so that earlier ones come again.
    #[serde(skip_serializing_if = "is_default")]
    pub reuse_ids: bool,
    /// Whether the gateway stores a progress message of its own while the tools run. It stands
    /// between the calls and their results in the transcript and the commit, but not in the history.
    #[serde(skip_serializing_if = "is_default")]
    pub progress: bool,
    /// A message that the user sends while the tools run. Only a chat turn takes one, so the turn
    /// comes as a chat message.
    #[serde(skip_serializing_if = "is_default")]
    pub steer: Option<Text>,
    /// What stops the turn while the tools run. With `times`, it stops the last of the rounds.
    #[serde(skip_serializing_if = "is_default")]
    pub interrupted: Option<Interruption>,
    /// How many such rounds there are. The default is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub times: Option<u32>,
}

/// One tool call and its result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CallSpec {
    /// The tool's name. The default is `read`.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub arguments: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub result: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub ends: ToolResult,
}

/// How a tool call ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ToolResult {
    #[default]
    Ok,
    Error,
    /// With an image after its text.
    Image,
    /// With no block at all.
    Empty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Interruption {
    /// The user stops the turn.
    Abort,
    /// The gateway is killed and starts again. The turn's `reply` then answers the host's own
    /// recovery turn, if the host runs one.
    Kill,
}

/// How the model's first try at a reply ends. If that has no visible text and the host asks again,
/// the model gives the turn's `reply`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReplyEnd {
    #[default]
    Stop,
    /// The message has no block at all.
    Empty,
    /// The model says `NO_REPLY`.
    Silent,
    /// The reply stops at the output limit.
    CutOff,
    /// The message holds reasoning and nothing else.
    ReasoningOnly,
}

/// How the turn reaches the gateway.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    /// The `agent` request, or the command line.
    #[default]
    Agent,
    /// A chat message.
    Chat,
    Heartbeat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    /// The provider refuses the request as too long, whatever its size.
    Overflow,
    /// The provider answers 500, and the host tries again.
    ServerError,
    /// The provider answers 400, and the turn fails.
    BadRequest,
    /// The user stops the turn.
    Abort,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CommitFault {
    /// The engine's answer is lost, so the commit stays queued for the next turn of any session.
    LoseAck,
    /// The same instance gets the commit a second time.
    Twice,
    /// Two instances get the commit at once.
    Overlap,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Spawn {
    #[serde(skip_serializing_if = "is_default")]
    pub context: ContextMode,
    #[serde(skip_serializing_if = "is_default")]
    pub task: Text,
    /// The child's reply.
    #[serde(skip_serializing_if = "is_default")]
    pub reply: Text,
    /// The child's lifetime, in milliseconds.
    #[serde(skip_serializing_if = "is_default")]
    pub ttl_ms: Option<u32>,
    /// Whether the launch fails after the engine has prepared for it.
    #[serde(skip_serializing_if = "is_default")]
    pub fails: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub ends: EndReason,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ContextMode {
    #[default]
    Isolated,
    Fork,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EndReason {
    #[default]
    Completed,
    Deleted,
    Swept,
    Released,
}
