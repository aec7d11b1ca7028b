//! Why a run is incomplete, and what completes it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::trace::Refusal;

/// A reason why a run is incomplete.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shortfall {
    /// What was not checked, or why.
    pub reason: String,
    /// What the user must do to complete the run.
    pub step: String,
}

impl Shortfall {
    pub fn new(reason: impl Into<String>, step: impl Into<String>) -> Self {
        Self { reason: reason.into(), step: step.into() }
    }

    pub(super) fn interrupted() -> Self {
        Self::new("the run was interrupted", "run it to its end")
    }

    pub(super) fn no_engine() -> Self {
        Self::new("the plugin gives this host no engine", "make the plugin load")
    }

    pub(super) fn broke_off(reason: &str) -> Self {
        Self::new(reason, "put that right, and run again")
    }
}

impl From<Refusal> for Shortfall {
    fn from(doubt: Refusal) -> Self {
        Self::new(doubt.message, doubt.help)
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. To complete the run, {}", self.reason, self.step)
    }
}
