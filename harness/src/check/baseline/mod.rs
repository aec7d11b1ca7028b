//! The baseline: known findings that the author accepts for now.

mod entry;
mod file;
mod results;
mod update;
mod version_1;
mod version_2;

use std::collections::{BTreeMap, BTreeSet};

pub use self::file::BaselineError;
pub use self::results::{Found, Results};
use super::{BaselineEntry, Finding, Report};
use crate::config;
use crate::contract::HostId;
use crate::rules::{self, Status};

const NO_LEVEL_NOTE: &str = "the baseline has entries without a level, which excuse a finding even \
    if it becomes worse or, for some rules, spreads; `ctxcheck baseline` gives a level to each whose finding it sees";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Baseline {
    /// Sorted, and at most one for each rule and cause.
    entries: Vec<BaselineEntry>,
    /// For each host, the scenarios that ran when the entries were written.
    played: BTreeMap<HostId, BTreeSet<String>>,
}

impl Baseline {
    /// The name of the baseline file in a plugin's folder.
    pub const FILE_NAME: &str = "ctxcheck-baseline.toml";

    fn new(mut entries: Vec<BaselineEntry>, played: BTreeMap<HostId, BTreeSet<String>>) -> Self {
        entries.sort_by(|one, other| one.key().cmp(&other.key()));
        // Two findings that differ only in a secret share an entry.
        entries.dedup_by(|later, first| {
            let is_same = later.key() == first.key();
            if let (true, Some(names)) = (is_same, &mut first.seen_in) {
                names.extend(later.seen_in.take().into_iter().flatten());
            }
            is_same
        });
        let played = if entries.is_empty() { BTreeMap::new() } else { played };
        Self { entries, played }
    }

    pub fn entries(&self) -> &[BaselineEntry] {
        &self.entries
    }

    /// Says whether an entry excuses this finding, whichever scenarios showed it.
    pub fn covers(&self, finding: &Finding) -> bool {
        let found = Found::from(finding);
        let excuses =
            |it: &BaselineEntry| it.resembles(&found) && it.level_exceeded_by(&found).is_none();
        found.can_be_baselined && self.entries.iter().any(excuses)
    }

    /// Marks the findings that are excused, and lists the entries that are stale.
    pub fn apply(&self, report: &mut Report) {
        let results = Results::from(&*report);
        for (finding, found) in report.findings.iter_mut().zip(&results.findings) {
            let entry = self.entry_of(found, &results);
            let repeatable = entry.filter(|entry| !entry.intermittent && !finding.is_timed);
            finding.spread_to = repeatable
                .map(|entry| self.newly_affected_scenarios(entry, found, &results))
                .unwrap_or_default();
            finding.worse_than = entry.and_then(|entry| entry.level_exceeded_by(found));
            finding.baselined =
                entry.is_some() && finding.spread_to.is_empty() && finding.worse_than.is_none();
        }
        let is_stale = |entry: &&BaselineEntry| {
            entry.status(&results) == Status::Passed
                && !entry.intermittent
                && !self.has_changed(entry, &results)
                && !results.findings.iter().any(|found| entry.resembles(found))
        };
        report.stale = self.entries.iter().filter(is_stale).cloned().collect();
        // An entry may be older than the setting that makes a part of its cause a secret.
        report.stale.iter_mut().for_each(|entry| entry.cause = report.config.redact(&entry.cause));
        report.note_blocked_rules();
        report.notes.extend(self.notes());
    }

    /// Says whether an entry's scenario is generated, and has had other steps since it was written.
    fn has_changed(&self, entry: &BaselineEntry, results: &Results) -> bool {
        let mut runs = results
            .scenarios
            .iter()
            .filter(|it| (it.host, &it.name) == (entry.host, &entry.scenario));
        let played = self.played.get(&entry.host);
        runs.any(|run| {
            run.identity != run.name && played.is_some_and(|it| !it.contains(&run.identity))
        })
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let unknown = self.entries.iter().filter(|entry| rules::find(&entry.rule).is_none());
        let unknown = unknown.map(|BaselineEntry { rule, .. }| {
            let guess = config::did_you_mean(rule, rules::all().map(|known| known.id));
            format!("the baseline names `{rule}`, which is no rule{guess}")
        });
        let formats = [
            self.entries.iter().any(|it| it.seen_in.is_none()).then_some(version_1::NOTE),
            self.entries.iter().any(|it| it.level.is_none()).then_some(NO_LEVEL_NOTE),
        ];
        unknown.chain(formats.into_iter().flatten().map(String::from))
    }

    /// Returns the entry that applies to a finding. One with its exact cause is preferred.
    fn entry_of(&self, found: &Found, results: &Results) -> Option<&BaselineEntry> {
        let covering = self.entries.iter().filter(|entry| entry.covers(found, results));
        covering.min_by_key(|entry| !entry.names(found))
    }

    /// Returns the scenarios that show the finding now, but did not when its entry was written.
    fn newly_affected_scenarios(
        &self,
        entry: &BaselineEntry,
        found: &Found,
        results: &Results,
    ) -> Vec<String> {
        let Some(seen_in) = entry.seen_in.as_ref().filter(|_| entry.lists_every_scenario()) else {
            return Vec::new();
        };
        let spread = results.scenarios.iter().filter(|run| {
            self.played.get(&run.host).is_some_and(|played| played.contains(&run.identity))
                && !seen_in.contains(&run.name)
                && found.seen_in.contains(&(run.host, run.name.clone()))
        });
        Vec::from_iter(spread.map(|run| run.name.clone()).collect::<BTreeSet<_>>())
    }
}
