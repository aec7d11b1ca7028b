//! An entry of a baseline, as it is stored and reported. `baseline/` matches it with findings.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Level;
use crate::contract::HostId;

/// An entry of the baseline.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct BaselineEntry {
    pub rule: String,
    pub cause: String,
    /// The worst level that it excuses. An entry from version 1 or 2 of the format has none.
    #[serde(default, skip_serializing)]
    pub level: Option<Level>,
    /// A scenario that showed the finding.
    pub scenario: String,
    /// The host on which that scenario showed it.
    pub host: HostId,
    /// Whether the finding appears only in some runs. If so, it does not matter whether a run shows
    /// it, or in which scenarios.
    #[serde(default, skip_serializing)]
    pub(super) intermittent: bool,
    /// Every scenario that showed it. An entry from version 1 of the format has no such list.
    #[serde(default, skip_serializing)]
    pub(super) seen_in: Option<BTreeSet<String>>,
}
