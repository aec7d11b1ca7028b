//! Supports entries of version 2 and earlier, which were written before the rules read the ledger.

use super::{BaselineEntry, Found};

/// The rules that now see a fault in scenarios in which they missed it, by the start of their ids.
const WIDENED: [&str; 6] =
    ["history/", "messages/", "isolation/", "subagent/", "budget/", "compaction/silent-loss"];

/// The rule whose causes are diagnoses, which may now differ for the same loss.
const DIAGNOSED: &str = "history/forgotten";

impl BaselineEntry {
    /// Says whether a scenario that the entry does not list was clean when it was written.
    pub(super) fn lists_every_scenario(&self) -> bool {
        self.level.is_some() || !WIDENED.iter().any(|start| self.rule.starts_with(start))
    }

    pub(super) fn names_with_another_diagnosis(&self, found: &Found) -> bool {
        self.level.is_none() && self.rule == DIAGNOSED && found.rule == DIAGNOSED
    }
}
