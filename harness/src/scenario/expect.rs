//! An author's own assertion about what the model got.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;

/// Asserts on the last request to the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Expect {
    /// The session whose last request is meant. The default is the last request of any session.
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
    /// Text that must occur in the messages or in the addition to the system prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt_contains: Option<Phrases>,
    /// Text that must occur neither in the messages nor in the addition.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt_lacks: Option<Phrases>,
    /// The most tokens that the messages and the addition may have together, by the host's
    /// estimate.
    #[serde(skip_serializing_if = "is_default")]
    pub max_tokens: Option<u64>,
    /// Whether the session has been compacted so far.
    #[serde(skip_serializing_if = "is_default")]
    pub compacted: Option<bool>,
}

/// One text, or a list of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a text or a list of texts is needed here; put a number in quotes")]
pub enum Phrases {
    One(String),
    Several(Vec<String>),
}

impl Expect {
    pub fn required(&self) -> &[String] {
        self.prompt_contains.as_ref().map_or(&[], Phrases::as_slice)
    }

    pub fn forbidden(&self) -> &[String] {
        self.prompt_lacks.as_ref().map_or(&[], Phrases::as_slice)
    }

    /// Refuses an assertion that cannot fail, or that cannot hold.
    pub(super) fn validate(&self) -> Result<(), String> {
        let phrases = [self.required(), self.forbidden()].concat();
        if phrases.is_empty() && self.max_tokens.is_none() && self.compacted.is_none() {
            let keys = "`prompt-contains`, `prompt-lacks`, `max-tokens` or `compacted`";
            return Err(format!("`expect` asserts nothing: give it {keys}"));
        }
        match phrases.iter().any(String::is_empty) {
            true => Err("every prompt contains the empty text".into()),
            false => Ok(()),
        }
    }
}

impl Phrases {
    fn as_slice(&self) -> &[String] {
        match self {
            Self::One(phrase) => std::slice::from_ref(phrase),
            Self::Several(phrases) => phrases,
        }
    }
}
