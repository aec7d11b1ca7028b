//! What is kept of a finding of the old build.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::session;
use crate::check::Finding;
use crate::config::Level;
use crate::rules::Violation;

/// A finding of the old build.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct KnownFinding {
    pub rule: String,
    pub cause: String,
    pub level: Level,
    pub message: String,
    /// The sessions that showed it, each as `SCENARIO on HOST`.
    pub sessions: BTreeSet<String>,
}

impl From<&Finding> for KnownFinding {
    fn from(finding: &Finding) -> Self {
        Self {
            rule: finding.rule.id.into(),
            cause: finding.cause.clone(),
            level: finding.level,
            message: finding.message.clone(),
            sessions: finding.seen_in.iter().map(|(host, it)| session::name(*host, it)).collect(),
        }
    }
}

impl KnownFinding {
    pub fn covers(&self, violation: &Violation) -> bool {
        (self.rule.as_str(), &self.cause) == (violation.rule.id, &violation.cause)
            && self.level <= violation.level
    }

    pub(super) fn is(&self, finding: &Finding) -> bool {
        self.rule == finding.rule.id && finding.has_cause(&self.cause)
    }
}
