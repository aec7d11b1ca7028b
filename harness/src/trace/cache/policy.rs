//! The providers whose caches are modelled, and the limits of each.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::contract::Api;
use crate::trace::{Request, Trace};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    /// Serves only a prefix that the host marked in an earlier request.
    #[default]
    Anthropic,
    /// Serves any prefix of an earlier request.
    Openai,
    /// Serves any prefix of an earlier request, and gets the engine's addition after the history.
    Gemini,
}

#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub provider: Provider,
    /// How long an entry lasts after its last use.
    pub lifetime: Duration,
    /// The smallest prefix that is cached, with the host's own system prompt, in tokens.
    pub minimum: u64,
}

impl Provider {
    /// Returns the provider of the API that the scenario names, or else the default.
    pub fn of(trace: &Trace) -> Self {
        match trace.script.model.named_api {
            None => Self::default(),
            Some(Api::Anthropic) => Self::Anthropic,
            Some(Api::OpenaiChat | Api::OpenaiResponses) => Self::Openai,
            Some(Api::Gemini) => Self::Gemini,
        }
    }

    /// Returns the provider's default policy. Where the minimum depends on the model, it is the
    /// largest.
    pub fn policy(self) -> Policy {
        let minimum = match self {
            Self::Anthropic | Self::Gemini => 4_096,
            Self::Openai => 1_024,
        };
        Policy { provider: self, lifetime: Duration::from_mins(5), minimum }
    }
}

impl std::fmt::Display for Provider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Anthropic => "Anthropic",
            Self::Openai => "OpenAI",
            Self::Gemini => "Gemini",
        })
    }
}

impl Policy {
    /// Returns the addition if it is sent ahead of the messages. For Gemini, the host moves what
    /// follows the system prompt's cache boundary to the current turn.
    pub(super) fn leading_addition(self, request: &Request) -> &str {
        let is_moved = self.provider == Provider::Gemini && !request.addition_leads;
        if is_moved { "" } else { &request.addition }
    }

    pub(super) fn is_cacheable(self, request: &Request, prefix_tokens: u64) -> bool {
        request.system_tokens + prefix_tokens >= self.minimum
    }
}
