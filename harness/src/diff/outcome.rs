//! Everything that a diff found, and the one verdict that follows from it.

use std::time::Duration;

use super::{Change, Findings, Line, Unsteady, Upgrade, UpgradeStatus};
use crate::check::{Report, Shortfall, Verdict};
use crate::compare::Figures;

pub struct Diff {
    /// The old build, as the command line named it.
    pub old_target: String,
    pub was_cached: bool,
    /// The run of the new build.
    pub report: Report,
    /// How many sessions both builds played.
    pub compared: usize,
    pub findings: Findings,
    pub changes: Vec<Change>,
    pub fails_on_change: bool,
    pub unsteady: Vec<Unsteady>,
    /// How many lines of the code that the plugin loads have changed.
    pub changed_lines: usize,
    pub unreached: Vec<Line>,
    pub old_figures: Figures,
    pub new_figures: Figures,
    /// Each limit on memory or cost that the new build exceeds.
    pub exceeded: Vec<String>,
    pub upgrade: Upgrade,
    /// The reasons why the diff is incomplete.
    pub shortfalls: Vec<Shortfall>,
    pub notes: Vec<String>,
    pub elapsed: Duration,
}

impl Diff {
    pub fn verdict(&self) -> Verdict {
        let fails = self.findings.regressions.iter().any(|it| self.report.fails(&it.finding))
            || self.upgrade.status == UpgradeStatus::Failed
            || !self.exceeded.is_empty()
            || self.fails_on_change && !self.changes.is_empty();
        match (fails, self.shortfalls.is_empty()) {
            (true, _) => Verdict::Fail,
            (_, false) => Verdict::Incomplete,
            _ => Verdict::Pass,
        }
    }
}
