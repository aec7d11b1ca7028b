//! What each runtime supplies, and what an engine may require of it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The part of OpenClaw that runs an agent's turn.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Runtime {
    Embedded,
    Codex,
    Cli,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capability {
    Bootstrap,
    AfterTurn,
    Maintain,
    AssembleBeforePrompt,
    Compact,
    RuntimeLlmComplete,
    ThreadBootstrapProjection,
}

/// What a requirement is declared for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    AgentRun,
    ManualCompact,
    SubagentSpawn,
}

/// One entry of `info.hostRequirements`.
#[derive(Debug, Clone, PartialEq)]
pub enum Requirement {
    /// The entries of `requiredCapabilities`; none when nothing is declared.
    Capabilities(Vec<Value>),
    /// An entry without a list, which makes the host's check throw.
    Malformed,
}

impl Runtime {
    pub const ALL: [Self; 3] = [Self::Embedded, Self::Codex, Self::Cli];

    pub fn supplies(self, capability: Capability) -> bool {
        use Capability::*;
        match capability {
            Bootstrap | AfterTurn | Maintain => true,
            AssembleBeforePrompt | Compact | RuntimeLlmComplete => self != Self::Cli,
            ThreadBootstrapProjection => self == Self::Codex,
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Embedded => "embedded",
            Self::Codex => "codex",
            Self::Cli => "cli",
        })
    }
}

impl Capability {
    pub const NAMED: [(&'static str, Self); 7] = [
        ("bootstrap", Self::Bootstrap),
        ("after-turn", Self::AfterTurn),
        ("maintain", Self::Maintain),
        ("assemble-before-prompt", Self::AssembleBeforePrompt),
        ("compact", Self::Compact),
        ("runtime-llm-complete", Self::RuntimeLlmComplete),
        ("thread-bootstrap-projection", Self::ThreadBootstrapProjection),
    ];

    pub fn read(name: &Value) -> Option<Self> {
        Self::NAMED.iter().find(|(known, _)| name == known).map(|(_, capability)| *capability)
    }
}

impl Operation {
    pub const ALL: [Self; 3] = [Self::AgentRun, Self::ManualCompact, Self::SubagentSpawn];

    pub fn name(self) -> &'static str {
        match self {
            Self::AgentRun => "agent-run",
            Self::ManualCompact => "manual-compact",
            Self::SubagentSpawn => "subagent-spawn",
        }
    }
}

impl Requirement {
    /// Returns the required entries that `runtime` lacks, unknown ones included.
    pub fn missing_on(&self, runtime: Runtime) -> Vec<&Value> {
        let Self::Capabilities(required) = self else { return Vec::new() };
        let supplied = |name| Capability::read(name).is_some_and(|known| runtime.supplies(known));
        required.iter().filter(|name| !supplied(name)).collect()
    }

    pub fn is_met_on(&self, runtime: Runtime) -> bool {
        *self != Self::Malformed && self.missing_on(runtime).is_empty()
    }
}
