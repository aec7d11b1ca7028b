//! The APIs through which the host reaches a model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// OpenAI's chat completions, which DeepSeek and most other providers offer too.
    #[default]
    OpenaiChat,
    OpenaiResponses,
    /// Anthropic's messages. Bedrock serves the same models.
    Anthropic,
    Gemini,
}

impl Api {
    pub const ALL: [Self; 4] =
        [Self::OpenaiChat, Self::OpenaiResponses, Self::Anthropic, Self::Gemini];

    /// Returns the host's name for the API, as in a reply's `api` field.
    pub fn host_name(self) -> &'static str {
        match self {
            Self::OpenaiChat => "openai-completions",
            Self::OpenaiResponses => "openai-responses",
            Self::Anthropic => "anthropic-messages",
            Self::Gemini => "google-generative-ai",
        }
    }

    /// Returns a well-known provider of the API, and one of its models.
    pub fn usual_model(self) -> (&'static str, &'static str) {
        match self {
            Self::OpenaiChat => ("deepseek", "deepseek-v4-pro"),
            Self::OpenaiResponses => ("openai", "gpt-5.4"),
            Self::Anthropic => ("anthropic", "claude-sonnet-4-6"),
            Self::Gemini => ("google", "gemini-3.1-pro-preview"),
        }
    }

    /// Returns the id under which the host stores a call of `tool`. Equal ids have an equal `stem`.
    pub fn call_id(self, tool: &str, stem: &str) -> String {
        match self {
            Self::OpenaiChat => format!("call_{stem}"),
            Self::OpenaiResponses => format!("call_{stem}|fc_{stem}"),
            Self::Anthropic => format!("toolu_{stem}"),
            Self::Gemini => format!("{tool}_{stem}"),
        }
    }
}
