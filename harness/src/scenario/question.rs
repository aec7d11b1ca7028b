//! A question about a fact that the user stated earlier.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::{Marker, Message, fact};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    /// The index of the turn that asks it.
    pub turn: usize,
    pub kind: QuestionKind,
    /// What it asks about, such as "Lisbon offsite". The model searches for these words.
    pub topic: String,
    /// The fact that answers it.
    pub answer: Marker,
    /// The fact that the answer corrected.
    pub outdated: Option<Marker>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum QuestionKind {
    /// The fact is from the last five turns.
    Recent,
    /// At least a whole window of conversation has followed the fact.
    LongAgo,
    /// The fact is from another session of the same agent.
    OtherSession,
    /// The user stated the fact, and later corrected it.
    Corrected,
}

impl QuestionKind {
    pub const ALL: [Self; 4] = [Self::Recent, Self::LongAgo, Self::OtherSession, Self::Corrected];
}

impl Question {
    /// Says whether a request holds the fact that answers the question.
    pub fn is_answered_by(&self, messages: &[Message], addition: &str) -> bool {
        messages.iter().any(|message| message.facts().contains(&self.answer))
            || fact::find_all(addition).any(|found| found == self.answer)
    }
}
