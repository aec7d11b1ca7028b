//! Every way in which the hosts differ. Nothing else in the model asks which host it is.

use crate::contract::{HostId, Method};

#[derive(Debug, Clone, Copy)]
pub struct Profile {
    /// The methods that the host calls, each with the parameters that it knows.
    pub methods: Methods,
    pub honours_accepted_params: bool,
    pub validates_engines: bool,
    /// Whether a call's context holds the budget and `llm.complete`.
    pub offers_llm: bool,
    /// Whether the host has the Codex and the generic CLI runtime.
    pub has_other_runtimes: bool,
    pub failure: Failure,
    pub requirements: Requirements,

    /// Whether turns are committed, and an engine that cannot commit is bypassed.
    pub has_durable_turns: bool,
    /// Whether a committed turn also goes to `ingest`, and to `afterTurn` or `ingestBatch`.
    pub ingests_committed_turns: bool,
    /// Whether the prompt that announces a subagent's result is stored, and so can be committed.
    pub stores_announcements: bool,
    pub bootstrap: Bootstrap,
    pub loop_assemble: LoopAssemble,
    /// Whether the engine's addition opens the system prompt, ahead of the cache boundary.
    pub addition_leads: bool,
    pub retry: Retry,
    /// Whether a user's message that a retry adds again has the time of the first.
    pub repeats_keep_their_time: bool,
    /// Whether the host takes a request that looks too long for an overflow, and never sends it.
    pub guards_requests: bool,

    /// The size of the host's own system prompt, and what a chat channel adds to it.
    pub system_tokens: u64,
    pub chat_tokens: u64,
    pub reserve: Reserve,
    pub precheck: Precheck,
    pub usage_trigger: UsageTrigger,
    /// Whether an owner's skip for an unknown reason blocks the session, as any other engine's does.
    pub owners_skip_blocks: bool,
    /// Whether the built-in compaction runs by itself near the window, unless the engine owns it.
    pub auto_compacts: bool,
    pub overflow: Overflow,
    /// Whether an instance outlives its timed-out compaction after an overflow too.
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
    /// Whether a user's image is stored as a block, and not as a note that a request resolves.
    pub stores_images: bool,
    pub caps_tool_results: bool,
    pub disposes_after_subagent_hooks: bool,
    /// Whether a clean stop runs the `session_end` hook for each session.
    pub ends_sessions_on_stop: bool,
    /// The hooks that may add to a prompt, in order.
    pub prompt_hooks: &'static [&'static str],
}

/// Each method, with its parameters' names.
pub type Methods = &'static [(Method, &'static str)];

/// What follows when an engine is missing or throws.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// Turns use legacy for once. All other work quarantines the engine, which turns then ignore.
    QuarantinesOutsideTurns,
    Quarantines,
    /// Work without an engine fails, and a method's throw is only logged.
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
    /// Before each attempt in a session that has a transcript. A chat message makes one first.
    EveryAttempt {
        chat_has_transcript: bool,
        reset_has_transcript: bool,
    },
    Once,
}

/// Who gets another `assemble` before each request of the tool loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopAssemble {
    /// It gets its own first output, and its reads of the transcript are not fenced.
    Owner,
    /// It gets the history before the turn, behind the fence.
    Everyone,
    NoOne,
}

/// How a turn goes on after a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    /// The turn so far joins the history, and the host writes a prompt that asks to go on. It never
    /// sends a refused request again.
    Continues,
    /// The history still ends before the turn, and the host appends the turn so far.
    Resumes,
    /// A server error is retried within the attempt. Otherwise the user's message is added again.
    Repeats,
}

/// What is held back from the window for the reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reserve {
    UpToAQuarter,
    UpToAllButAMinimum,
    /// The budget is the whole window.
    NotInBudget,
}

/// Whose estimate of an assembly can start a compaction before the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precheck {
    Off,
    Engines,
}

/// When the provider's reported usage starts a compaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UsageTrigger {
    AroundTurns,
    BeforeChat,
    Never,
}

/// Who first answers an overflow when the engine does not own compaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    Engine,
    /// The built-in compaction, within the attempt.
    BuiltIn,
    /// The same, but in a small session it gives up, and the turn ends without a reply.
    BuiltInIfLarge,
}

/// What becomes of the empty reply to a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailedReplies {
    Dropped,
    /// Stored, and left out of a history that it would end. A last overflow adds a notice to it.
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

const V2026_9: Profile = Profile {
    methods: METHODS_2026_9,
    honours_accepted_params: true,
    validates_engines: true,
    offers_llm: true,
    has_other_runtimes: true,
    failure: Failure::QuarantinesOutsideTurns,
    requirements: Requirements::DegradeTurns,
    has_durable_turns: true,
    ingests_committed_turns: false,
    stores_announcements: false,
    bootstrap: Bootstrap::EveryAttempt { chat_has_transcript: true, reset_has_transcript: true },
    loop_assemble: LoopAssemble::Owner,
    addition_leads: false,
    repeats_keep_their_time: false,
    guards_requests: false,
    retry: Retry::Continues,
    system_tokens: 3_630,
    chat_tokens: 550,
    reserve: Reserve::UpToAQuarter,
    precheck: Precheck::Off,
    usage_trigger: UsageTrigger::AroundTurns,
    owners_skip_blocks: true,
    auto_compacts: false,
    overflow: Overflow::Engine,
    awaits_timed_out_compaction: false,
    names_manual_target: true,
    follows_successors: true,
    has_session_files: false,
    failed_replies: FailedReplies::Dropped,
    stores_decorated_prompt: false,
    stores_commands: true,
    sends_runtime_context: true,
    stores_images: false,
    caps_tool_results: true,
    disposes_after_subagent_hooks: true,
    ends_sessions_on_stop: true,
    prompt_hooks: &["agent_turn_prepare", "before_prompt_build"],
};

const CONTRACT: Profile = Profile {
    failure: Failure::Quarantines,
    requirements: Requirements::FailEveryOperation,
    ingests_committed_turns: true,
    stores_announcements: true,
    bootstrap: Bootstrap::Once,
    loop_assemble: LoopAssemble::Everyone,
    addition_leads: true,
    retry: Retry::Resumes,
    precheck: Precheck::Engines,
    owners_skip_blocks: false,
    auto_compacts: true,
    awaits_timed_out_compaction: true,
    ..V2026_9
};

const V2026_7: Profile = Profile {
    methods: METHODS_2026_7,
    honours_accepted_params: false,
    failure: Failure::Quarantines,
    requirements: Requirements::FailTurns,
    has_durable_turns: false,
    bootstrap: Bootstrap::EveryAttempt { chat_has_transcript: false, reset_has_transcript: true },
    retry: Retry::Repeats,
    repeats_keep_their_time: true,
    guards_requests: true,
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
    ..V2026_9
};

const V2026_3: Profile = Profile {
    methods: METHODS_2026_3,
    validates_engines: false,
    offers_llm: false,
    has_other_runtimes: false,
    failure: Failure::NeverQuarantines,
    requirements: Requirements::Ignored,
    bootstrap: Bootstrap::EveryAttempt { chat_has_transcript: false, reset_has_transcript: false },
    loop_assemble: LoopAssemble::NoOne,
    addition_leads: true,
    repeats_keep_their_time: false,
    guards_requests: false,
    system_tokens: 2_970,
    reserve: Reserve::NotInBudget,
    usage_trigger: UsageTrigger::Never,
    overflow: Overflow::BuiltInIfLarge,
    names_manual_target: false,
    follows_successors: false,
    failed_replies: FailedReplies::Kept,
    stores_decorated_prompt: true,
    stores_commands: false,
    stores_announcements: true,
    caps_tool_results: false,
    ends_sessions_on_stop: false,
    prompt_hooks: &["before_prompt_build", "before_agent_start"],
    ..V2026_7
};

impl Profile {
    pub fn of(id: HostId) -> Self {
        match id {
            HostId::V2026_9 => V2026_9,
            HostId::Contract => CONTRACT,
            HostId::V2026_7 => V2026_7,
            HostId::V2026_3 => V2026_3,
        }
    }

    /// How a turn goes for an engine that this host would bypass: as in a run that a plugin starts,
    /// which has no transcript recorder and so feeds any engine by `afterTurn` and ingest.
    pub fn behind_bypass(self) -> Self {
        Self {
            has_durable_turns: false,
            ingests_committed_turns: false,
            loop_assemble: LoopAssemble::Owner,
            retry: Retry::Continues,
            stores_images: true,
            ..self
        }
    }

    pub fn bootstraps_after_reset(&self) -> bool {
        matches!(self.bootstrap, Bootstrap::EveryAttempt { reset_has_transcript: true, .. })
    }

    pub fn calls(&self, method: Method) -> bool {
        self.methods.iter().any(|(known, _)| *known == method)
    }

    /// The names of the parameters that this host gives a method.
    pub fn params_of(&self, method: Method) -> Vec<&'static str> {
        let listed = self.methods.iter().filter(|(known, _)| *known == method);
        listed.flat_map(|(_, names)| names.split_ascii_whitespace()).collect()
    }
}
