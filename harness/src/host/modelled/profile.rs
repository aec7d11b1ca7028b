//! The numbers and switches in which the hosts differ. No other part of the modelled host depends
//! on which host it imitates.

use crate::contract::{HostId, Method};
use crate::scenario::limits::MIN_WINDOW;
use crate::scenario::script::Script;
use crate::trace::Abilities;

#[derive(Debug, Clone, Copy)]
pub struct Profile {
    pub protocol: Protocol,
    /// The methods that the host calls, each with the parameters that it passes.
    pub methods: Methods,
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
    pub prompt_hooks: &'static [&'static str],
}

/// A generation of the protocol. Each has its own turn function in `protocol.rs`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    AfterTurn,
    Transitional,
    Durable,
    Documented,
}

/// Each method, with its parameters' names.
pub type Methods = &'static [(Method, &'static str)];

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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailurePolicy {
    /// A failure in a turn makes only that turn use legacy. A failure in other work quarantines the
    /// engine, but turns ignore the quarantine.
    QuarantinesOutsideTurns,
    Quarantines,
    /// Work without an engine fails, and an error that a method throws is only logged.
    NeverQuarantines,
}

/// What an unmet `hostRequirements` entry does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Requirements {
    DegradeTurns,
    FailTurns,
    FailEveryOperation,
    Ignored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    /// The turn so far joins the history, and the host writes a prompt that asks the model to
    /// continue. The host never resends a refused request.
    Continues,
    /// The history still ends before the turn, and the host appends the turn so far.
    Resumes,
    /// The user's message is added again.
    Repeats,
}

/// How much of the window is reserved for the reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reserve {
    UpToAQuarter,
    UpToAllButAMinimum,
}

/// When the provider's reported usage starts a compaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UsageTrigger {
    AroundTurns,
    BeforeChat,
    Never,
}

/// What handles an overflow first when the engine does not own compaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    Engine,
    /// The built-in compaction, within the attempt.
    BuiltIn,
    /// Like `BuiltIn`, but in a small session it gives up, and the turn ends without a reply.
    BuiltInIfLarge,
}

/// What the host does with the empty reply to a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailedReplies {
    Dropped,
    /// The reply is stored, but is left out of the history if it is the last message.
    KeptUnlessLast,
    Kept,
}

const METHODS_2026_9: Methods = &[
    (Method::Factory, "config agentDir workspaceDir"),
    (
        Method::Bootstrap,
        "sessionId sessionKey sessionTarget sessionFile runtimeSettings runtimeContext",
    ),
    (
        Method::Maintain,
        "sessionId sessionKey sessionTarget sessionFile runtimeSettings runtimeContext abortSignal",
    ),
    (
        Method::Assemble,
        "sessionId sessionKey messages tokenBudget availableTools model runtimeSettings runtimeContext prompt",
    ),
    (Method::Ingest, "sessionId sessionKey message isHeartbeat"),
    (Method::IngestBatch, "sessionId sessionKey messages isHeartbeat"),
    (
        Method::AfterTurn,
        "sessionId sessionKey sessionTarget sessionFile messages prePromptMessageCount tokenBudget runtimeSettings runtimeContext isHeartbeat",
    ),
    (
        Method::CommitTurn,
        "advancementKey admission terminal messages sessionId sessionKey sessionTarget isHeartbeat runtimeContext",
    ),
    (
        Method::Compact,
        "sessionId sessionKey agentId sessionTarget tokenBudget currentTokenCount compactionTarget customInstructions force runtimeContext runtimeSettings abortSignal",
    ),
    (Method::PrepareSubagentSpawn, SPAWN),
    (Method::Rollback, ""),
    (Method::OnSubagentEnded, "childSessionKey reason agentDir workspaceDir"),
    (Method::Dispose, ""),
];

const METHODS_2026_8: Methods = &[
    (Method::Factory, "config agentDir workspaceDir"),
    (
        Method::Bootstrap,
        "sessionId sessionKey sessionTarget sessionFile runtimeSettings runtimeContext",
    ),
    (
        Method::Maintain,
        "sessionId sessionKey sessionTarget sessionFile runtimeSettings runtimeContext abortSignal",
    ),
    (
        Method::Assemble,
        "sessionId sessionKey messages tokenBudget availableTools model runtimeSettings prompt",
    ),
    (Method::Ingest, "sessionId sessionKey message isHeartbeat"),
    (Method::IngestBatch, "sessionId sessionKey messages isHeartbeat"),
    (
        Method::AfterTurn,
        "sessionId sessionKey sessionTarget sessionFile messages prePromptMessageCount tokenBudget runtimeSettings runtimeContext isHeartbeat",
    ),
    (
        Method::CommitTurn,
        "advancementKey admission terminal messages sessionId sessionKey sessionTarget isHeartbeat",
    ),
    (
        Method::Compact,
        "sessionId sessionKey agentId sessionTarget tokenBudget currentTokenCount compactionTarget customInstructions force runtimeContext runtimeSettings abortSignal",
    ),
    (Method::PrepareSubagentSpawn, SPAWN),
    (Method::Rollback, ""),
    (Method::OnSubagentEnded, "childSessionKey reason agentDir workspaceDir"),
    (Method::Dispose, ""),
];

const METHODS_2026_7: Methods = &[
    (Method::Factory, "config agentDir workspaceDir"),
    (Method::Bootstrap, "sessionId sessionKey sessionFile runtimeSettings"),
    (Method::Maintain, "sessionId sessionKey sessionFile runtimeSettings runtimeContext"),
    (
        Method::Assemble,
        "sessionId sessionKey messages tokenBudget availableTools model runtimeSettings prompt",
    ),
    (Method::Ingest, "sessionId sessionKey message isHeartbeat"),
    (Method::IngestBatch, "sessionId sessionKey messages isHeartbeat"),
    (
        Method::AfterTurn,
        "sessionId sessionKey sessionFile messages prePromptMessageCount tokenBudget runtimeSettings runtimeContext isHeartbeat",
    ),
    (
        Method::Compact,
        "sessionId sessionKey sessionFile tokenBudget currentTokenCount compactionTarget customInstructions force runtimeContext runtimeSettings abortSignal",
    ),
    (Method::PrepareSubagentSpawn, SPAWN),
    (Method::Rollback, ""),
    (Method::OnSubagentEnded, "childSessionKey reason agentDir workspaceDir"),
    (Method::Dispose, ""),
];

const METHODS_2026_5: Methods = &[
    (Method::Factory, "config agentDir workspaceDir"),
    (Method::Bootstrap, "sessionId sessionKey sessionFile"),
    (Method::Maintain, "sessionId sessionKey sessionFile runtimeContext"),
    (Method::Assemble, "sessionId sessionKey messages tokenBudget availableTools model prompt"),
    (Method::Ingest, "sessionId sessionKey message"),
    (Method::IngestBatch, "sessionId sessionKey messages"),
    (
        Method::AfterTurn,
        "sessionId sessionKey sessionFile messages prePromptMessageCount tokenBudget runtimeContext",
    ),
    (
        Method::Compact,
        "sessionId sessionKey sessionFile tokenBudget currentTokenCount compactionTarget customInstructions force runtimeContext abortSignal",
    ),
    (Method::PrepareSubagentSpawn, SPAWN),
    (Method::Rollback, ""),
    (Method::OnSubagentEnded, "childSessionKey reason agentDir workspaceDir"),
    (Method::Dispose, ""),
];

const METHODS_2026_3: Methods = &[
    (Method::Factory, ""),
    (Method::Bootstrap, "sessionId sessionFile"),
    (Method::Assemble, "sessionId messages tokenBudget"),
    (Method::Ingest, "sessionId message"),
    (Method::IngestBatch, "sessionId messages"),
    (
        Method::AfterTurn,
        "sessionId sessionFile messages prePromptMessageCount tokenBudget legacyCompactionParams",
    ),
    (
        Method::Compact,
        "sessionId sessionFile tokenBudget compactionTarget customInstructions force legacyParams",
    ),
    (Method::OnSubagentEnded, "childSessionKey reason"),
    (Method::Dispose, ""),
];

const SPAWN: &str = "parentSessionKey childSessionKey contextMode parentSessionId parentSessionFile childSessionId childSessionFile ttlMs";

/// How large stored tool results may be after an overflow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResultsLimit {
    /// Together, they have the limit for a single result.
    OneResult,
    /// Together, they may fill half of the window, or four times that limit if that is more.
    HalfTheWindow,
    /// Only single results are limited: to their share of the window, and to this many characters.
    EachUpTo(usize),
}

/// What the host does about a request that looks too long.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequestGuard {
    /// It counts the request as an overflow, and never sends it.
    Refuses,
    /// It sends the request without its oldest tool results.
    ClearsResults,
}

const V2026_9: Profile = Profile {
    protocol: Protocol::Durable,
    methods: METHODS_2026_9,
    honours_accepted_params: true,
    validates_engines: true,
    offers_llm: true,
    has_other_runtimes: true,
    failure: FailurePolicy::QuarantinesOutsideTurns,
    requirements: Requirements::DegradeTurns,
    stores_announcements: false,
    bootstrap: Bootstrap::EveryAttempt { chat_has_transcript: true, reset_has_transcript: true },
    assembles_in_tool_loop: true,
    addition_leads: false,
    repeats_keep_their_time: false,
    request_guard: None,
    retry: Retry::Continues,
    resends_after_server_error: false,
    fails_without_content: true,
    min_window: MIN_WINDOW,
    system_tokens: 3_630,
    chat_tokens: 550,
    reserve: Reserve::UpToAQuarter,
    budget_is_window: false,
    usage_trigger: UsageTrigger::AroundTurns,
    owners_skip_blocks: true,
    auto_compacts: false,
    overflow: Overflow::Engine,
    compaction_seconds: 180,
    awaits_timed_out_compaction: false,
    names_manual_target: true,
    follows_successors: true,
    has_session_files: false,
    failed_replies: FailedReplies::Dropped,
    stores_decorated_prompt: false,
    stores_commands: true,
    sends_runtime_context: true,
    stores_images: false,
    redacts_transcript: true,
    caps_tool_results: true,
    truncation_after_overflow: Some(ResultsLimit::HalfTheWindow),
    disposes_after_subagent_hooks: true,
    ends_sessions_on_stop: true,
    prompt_hooks: &["agent_turn_prepare", "before_prompt_build"],
};

const CONTRACT: Profile = Profile {
    protocol: Protocol::Documented,
    failure: FailurePolicy::Quarantines,
    requirements: Requirements::FailEveryOperation,
    stores_announcements: true,
    bootstrap: Bootstrap::Once,
    addition_leads: true,
    retry: Retry::Resumes,
    owners_skip_blocks: false,
    auto_compacts: true,
    awaits_timed_out_compaction: true,
    ..V2026_9
};

const V2026_8: Profile = Profile {
    protocol: Protocol::Transitional,
    methods: METHODS_2026_8,
    system_tokens: 3_335,
    chat_tokens: 260,
    usage_trigger: UsageTrigger::BeforeChat,
    resends_after_server_error: true,
    fails_without_content: false,
    disposes_after_subagent_hooks: false,
    reserve: Reserve::UpToAllButAMinimum,
    failed_replies: FailedReplies::KeptUnlessLast,
    sends_runtime_context: false,
    ..V2026_9
};

const V2026_7: Profile = Profile {
    protocol: Protocol::AfterTurn,
    methods: METHODS_2026_7,
    honours_accepted_params: false,
    failure: FailurePolicy::Quarantines,
    requirements: Requirements::FailTurns,
    bootstrap: Bootstrap::EveryAttempt { chat_has_transcript: false, reset_has_transcript: true },
    retry: Retry::Repeats,
    resends_after_server_error: true,
    repeats_keep_their_time: true,
    request_guard: Some(RequestGuard::Refuses),
    system_tokens: 3_553,
    chat_tokens: 187,
    reserve: Reserve::UpToAllButAMinimum,
    usage_trigger: UsageTrigger::BeforeChat,
    auto_compacts: true,
    overflow: Overflow::BuiltIn,
    has_session_files: true,
    stores_images: true,
    failed_replies: FailedReplies::KeptUnlessLast,
    sends_runtime_context: false,
    disposes_after_subagent_hooks: false,
    prompt_hooks: &["agent_turn_prepare", "before_prompt_build", "before_agent_start"],
    truncation_after_overflow: None,
    ..V2026_9
};

const V2026_5: Profile = Profile {
    truncation_after_overflow: Some(ResultsLimit::OneResult),
    methods: METHODS_2026_5,
    budget_is_window: true,
    compaction_seconds: 900,
    ..V2026_7
};

const V2026_3: Profile = Profile {
    methods: METHODS_2026_3,
    validates_engines: false,
    offers_llm: false,
    has_other_runtimes: false,
    failure: FailurePolicy::NeverQuarantines,
    requirements: Requirements::Ignored,
    bootstrap: Bootstrap::EveryAttempt { chat_has_transcript: false, reset_has_transcript: false },
    assembles_in_tool_loop: false,
    addition_leads: true,
    repeats_keep_their_time: false,
    request_guard: Some(RequestGuard::ClearsResults),
    truncation_after_overflow: Some(ResultsLimit::EachUpTo(400_000)),
    min_window: 16_000,
    system_tokens: 2_970,
    budget_is_window: true,
    usage_trigger: UsageTrigger::Never,
    overflow: Overflow::BuiltInIfLarge,
    names_manual_target: false,
    follows_successors: false,
    failed_replies: FailedReplies::Kept,
    stores_decorated_prompt: true,
    stores_commands: false,
    stores_announcements: true,
    redacts_transcript: false,
    caps_tool_results: false,
    ends_sessions_on_stop: false,
    prompt_hooks: &["before_prompt_build", "before_agent_start"],
    compaction_seconds: 300,
    ..V2026_7
};

impl Profile {
    pub fn of(id: HostId) -> Self {
        match id {
            HostId::V2026_9 => V2026_9,
            HostId::Contract => CONTRACT,
            HostId::V2026_8 => V2026_8,
            HostId::V2026_7 => V2026_7,
            HostId::V2026_5 => V2026_5,
            HostId::V2026_3 => V2026_3,
        }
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

    pub fn abilities(&self) -> Abilities {
        let feeds_tool_loop = matches!(self.protocol, Protocol::AfterTurn | Protocol::Transitional);
        Abilities {
            commits_turns: self.commits_turns(),
            offers_model: self.offers_llm,
            names_prompt: self.params_of(Method::Assemble).contains(&"prompt"),
            assembles_current_turn: feeds_tool_loop && self.assembles_in_tool_loop,
        }
    }

    pub fn bootstraps_after_reset(&self) -> bool {
        matches!(self.bootstrap, Bootstrap::EveryAttempt { reset_has_transcript: true, .. })
    }

    pub fn calls(&self, method: Method) -> bool {
        self.methods.iter().any(|(known, _)| *known == method)
    }

    /// Returns the names of the parameters that this host passes to a method.
    pub fn params_of(&self, method: Method) -> Vec<&'static str> {
        let listed = self.methods.iter().filter(|(known, _)| *known == method);
        listed.flat_map(|(_, names)| names.split_ascii_whitespace()).collect()
    }
}
