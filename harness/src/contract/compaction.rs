//! Why a compaction is asked for, and how the host reads the answer.

use std::fmt;

use serde_json::Value;

use super::js;

/// How often the host compacts after an overflow in one turn, before it fails the turn.
pub const MAX_OVERFLOW_COMPACTIONS: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Trigger {
    /// The user asked.
    Manual,
    /// The provider refused a request as too long.
    Overflow,
    /// The reported usage reached the window less the reserve.
    Budget,
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Manual => "manual",
            Self::Overflow => "overflow",
            Self::Budget => "budget",
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct CompactResult {
    pub ok: bool,
    pub compacted: bool,
    pub reason: Option<String>,
    pub tokens_before: Option<f64>,
    pub tokens_after: Option<f64>,
    /// The session id to use from now on, if the engine names one.
    pub successor: Option<String>,
}

impl CompactResult {
    /// Reads an answer. Returns `None` for `null` and `undefined`, on which the host throws a
    /// TypeError.
    pub fn read(answer: &Value) -> Option<Self> {
        let result = &answer["result"];
        let successor =
            result["sessionTarget"]["sessionId"].as_str().or(result["sessionId"].as_str());
        (!js::is_nullish(answer)).then(|| Self {
            ok: js::is_truthy(&answer["ok"]),
            compacted: js::is_truthy(&answer["compacted"]),
            reason: js::text(&answer["reason"]).map(String::from),
            tokens_before: result["tokensBefore"].as_f64(),
            tokens_after: result["tokensAfter"].as_f64(),
            successor: successor.map(String::from),
        })
    }

    pub fn succeeded(&self) -> bool {
        self.ok && self.compacted
    }

    /// Says whether the host lets a turn go on after this answer to a budget compaction.
    pub fn is_harmless_skip(&self) -> bool {
        let reason = self.reason.as_deref().unwrap_or_default().to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| reason.contains(phrase));
        if self.compacted {
            false
        } else if says(&["nothing to compact", "no real conversation messages"]) {
            self.ok
        } else {
            says(&[
                "below threshold",
                "already under target",
                "already compacted",
                "already_compacted",
            ])
        }
    }
}
