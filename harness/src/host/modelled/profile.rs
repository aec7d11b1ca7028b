//! The numbers and switches in which the hosts differ. No other part of the modelled host depends
//! on which host it imitates.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::contract::{HostId, Method, Runtime};
use crate::scenario::script::Script;
use crate::trace::Abilities;

/// The tables `[gateway]` and `[methods]` of a `profile.toml` under `releases/`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Profile {
    pub protocol: Protocol,
    /// The methods that the host calls, each with the parameters that it passes.
    #[serde(skip)]
    methods: BTreeMap<Method, String>,
    pub honours_accepted_params: bool,
    pub validates_engines: bool,
    /// Whether a call's context holds the budget and `llm.complete`.
    pub offers_llm: bool,
    /// Whether the host has the Codex and the generic CLI runtime.
    pub has_other_runtimes: bool,
    pub failure: FailurePolicy,
    pub requirements: Requirements,

    /// Whether the prompt that announces a subagent's result is stored, and so can be committed.
    pub stores_announcements: bool,
    pub bootstrap: Bootstrap,
    pub assembles_in_tool_loop: bool,
    /// Whether the engine's addition opens the system prompt, ahead of the cache boundary.
    pub addition_leads: bool,
    pub retry: Retry,
    pub blank_replies: BlankReplies,
    /// Whether it asks without the engine after a blank reply that follows tool calls.
    pub asks_for_final_answer: bool,
    /// Whether the history lacks blank replies, and has a note in a tool result without blocks.
    pub tidies_blank_messages: bool,
    /// Whether the host starts a turn of its own after it was killed during one.
    pub recovers_killed_turns: bool,
    /// Whether a request that got a server error is sent again within the same attempt.
    pub resends_after_server_error: bool,
    /// Whether a message without `content` fails the turn. If not, it is left out of the request.
    pub fails_without_content: bool,
    /// Whether a user message that a retry adds again keeps its original timestamp.
    pub repeats_keep_their_time: bool,
    pub request_guard: Option<RequestGuard>,

    /// The host refuses a model with a smaller window.
    pub min_window: u32,
    /// The size of the host's own system prompt, and what a chat channel adds to it.
    pub system_tokens: u64,
    pub chat_tokens: u64,
    pub reserve: Reserve,
    /// Whether the first `assemble` is given the whole window as its budget.
    pub budget_is_window: bool,
    pub usage_trigger: UsageTrigger,
    /// Whether a compaction that is skipped for an unknown reason blocks the session even if the
    /// engine owns compaction. For other engines it always does.
    pub owners_skip_blocks: bool,
    /// Whether the built-in compaction runs automatically when the window is nearly full, unless
    /// the engine owns compaction.
    pub auto_compacts: bool,
    pub overflow: Overflow,
    /// The timeout of a compaction.
    pub compaction_seconds: u64,
    /// Whether the host keeps the instance when an overflow compaction times out, as it does for
    /// other compactions.
    pub awaits_timed_out_compaction: bool,
    pub names_manual_target: bool,
    pub follows_successors: bool,

    /// Whether transcripts are JSONL files, so that a reset needs a new session id.
    pub has_session_files: bool,
    pub failed_replies: FailedReplies,
    /// Whether the transcript holds the prompt as the model got it, and not the user's own words.
    pub stores_decorated_prompt: bool,
    /// Whether the transcript holds a `/compact` command, and a fixed text for each heartbeat.
    pub stores_commands: bool,
    /// Whether each request ends with a message of the host's own.
    pub sends_runtime_context: bool,
    /// Whether a user's image is stored as a block. If not, it is stored as a note, which each
    /// request replaces with the image.
    pub stores_images: bool,
    /// Whether the transcript masks API keys. The turn under way keeps them.
    pub redacts_transcript: bool,
    pub caps_tool_results: bool,
    /// If compaction does not fix an overflow, the host truncates the stored tool results to this
    /// limit and retries.
    pub truncation_after_overflow: Option<ResultsLimit>,
    pub disposes_after_subagent_hooks: bool,
    /// Whether a clean stop runs the `session_end` hook for each session.
    pub ends_sessions_on_stop: bool,
    /// The hooks that may add to a prompt, in order.
    pub prompt_hooks: Vec<String>,
}

/// A generation of the protocol. Each has its own turn function in `protocol.rs`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    AfterTurn,
    Transitional,
    Durable,
    Documented,
}

/// What the engine gets in the tool loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolLoop {
    /// Before each request, an engine that owns compaction gets the new messages and assembles the
    /// whole list.
    FeedsOwner,
    /// Before each request, an engine that owns compaction assembles its first assembly again. Its
    /// reads of the transcript do not stop before the current turn.
    ReassemblesOwner,
    /// Every engine ingests each message, and assembles the earlier history before each request.
    IngestsAndReassembles,
}

/// What the host does when an engine is missing or throws.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailurePolicy {
    /// A failure in a turn makes only that turn use legacy. A failure in other work quarantines the
    /// engine, but turns ignore the quarantine.
    QuarantinesOutsideTurns,
    Quarantines,
    /// Work without an engine fails, and an error that a method throws is only logged.
    NeverQuarantines,
}

/// What an unmet `hostRequirements` entry does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Requirements {
    DegradeTurns,
    FailTurns,
    FailEveryOperation,
    Ignored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum Bootstrap {
    /// Before each attempt in a session that has a transcript. The fields say whether a first chat
    /// message and a reset create one.
    EveryAttempt {
        chat_has_transcript: bool,
        reset_has_transcript: bool,
    },
    Once,
}

/// How a turn continues after a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Retry {
    /// The turn so far joins the history, and the host writes a prompt that asks the model to
    /// continue. The host never resends a refused request.
    Continues,
    /// The history still ends before the turn, and the host appends the turn so far.
    Resumes,
    /// The user's message is added again.
    Repeats,
}

/// What the host does about a reply without visible text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BlankReplies {
    Accepted,
    /// It asks again, unless the model said `NO_REPLY`.
    AcceptedIfSilent,
    /// It asks again wherever a user waits for an answer.
    AcceptedUnlessAwaited,
}

/// How much of the window is reserved for the reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reserve {
    UpToAQuarter,
    UpToAllButAMinimum,
}

/// When the provider's reported usage starts a compaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UsageTrigger {
    AroundTurns,
    BeforeChat,
    Never,
}

/// What handles an overflow first when the engine does not own compaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Overflow {
    Engine,
    /// The built-in compaction, within the attempt.
    BuiltIn,
    /// Like `BuiltIn`, but in a small session it gives up, and the turn ends without a reply.
    BuiltInIfLarge,
}

/// What the host does with the empty reply to a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailedReplies {
    Dropped,
    /// The reply is stored, but is left out of the history if it is the last message.
    KeptUnlessLast,
    Kept,
}

/// How large stored tool results may be after an overflow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResultsLimit {
    /// Together, they have the limit for a single result.
    OneResult,
    /// Together, they may fill half of the window, or four times that limit if that is more.
    HalfTheWindow,
    /// Only single results are limited: to their share of the window, and to this many characters.
    EachUpTo(usize),
}

/// What the host does about a request that looks too long.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RequestGuard {
    /// It counts the request as an overflow, and never sends it.
    Refuses,
    /// It sends the request without its oldest tool results.
    ClearsResults,
}

impl Profile {
    pub fn of(id: HostId) -> &'static Self {
        static PROFILES: LazyLock<[Profile; HostId::ALL.len()]> = LazyLock::new(|| {
            HostId::ALL.map(|id| Profile { methods: id.table("methods"), ..id.table("gateway") })
        });
        &PROFILES[id as usize]
    }

    pub fn commits_turns(&self) -> bool {
        self.calls(Method::CommitTurn)
    }

    /// Returns the reason if the host would refuse one of the script's windows.
    pub fn refusal_of_windows(&self, script: &Script) -> Option<String> {
        let is_refused = script.acts.iter().any(|act| act.window < self.min_window);
        is_refused
            .then(|| format!("this host refuses a window of under {} tokens", self.min_window))
    }

    pub fn abilities(&self, runtime: Runtime) -> Abilities {
        let feeds_tool_loop = matches!(self.protocol, Protocol::AfterTurn | Protocol::Transitional);
        Abilities {
            commits_turns: self.commits_turns(),
            offers_model: self.offers_llm,
            names_prompt: self.params_of(Method::Assemble).contains(&"prompt"),
            assembles_current_turn: feeds_tool_loop && self.assembles_in_tool_loop,
            sends_messages_as_text: runtime == Runtime::Codex,
        }
    }

    pub fn bootstraps_after_reset(&self) -> bool {
        matches!(self.bootstrap, Bootstrap::EveryAttempt { reset_has_transcript: true, .. })
    }

    pub fn calls(&self, method: Method) -> bool {
        self.methods.contains_key(&method)
    }

    /// Returns the names of the parameters that this host passes to a method.
    pub fn params_of(&self, method: Method) -> Vec<&str> {
        self.methods.get(&method).iter().flat_map(|names| names.split_ascii_whitespace()).collect()
    }
}
