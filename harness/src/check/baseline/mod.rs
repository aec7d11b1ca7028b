//! The baseline: known findings that the author accepts for now.

mod file;
mod version_1;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::file::BaselineError;
use super::{Finding, Report};
use crate::config::{self, Level};
use crate::contract::HostId;
use crate::rules::{self, Status};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Baseline {
    /// Sorted, and at most one for each rule and cause.
    entries: Vec<BaselineEntry>,
    /// For each host, the scenarios that ran when the entries were written.
    played: BTreeMap<HostId, BTreeSet<String>>,
}

/// An entry of the baseline.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct BaselineEntry {
    pub rule: String,
    pub cause: String,
    /// A scenario that showed the finding.
    pub scenario: String,
    /// The host on which that scenario showed it.
    pub host: HostId,
    /// Whether the finding appears only in some runs. If so, it does not matter whether a run shows
    /// it, or in which scenarios.
    #[serde(default, skip_serializing)]
    intermittent: bool,
    /// Every scenario that showed it. An entry from version 1 of the format has no such list.
    #[serde(default, skip_serializing)]
    seen_in: Option<BTreeSet<String>>,
}

impl Baseline {
    /// The name of the baseline file in a plugin's folder.
    pub const FILE_NAME: &str = "ctxcheck-baseline.toml";

    fn new(mut entries: Vec<BaselineEntry>, played: BTreeMap<HostId, BTreeSet<String>>) -> Self {
        entries.sort_by(|one, other| one.key().cmp(&other.key()));
        entries.dedup_by(|one, other| one.key() == other.key());
        let played = if entries.is_empty() { BTreeMap::new() } else { played };
        Self { entries, played }
    }

    pub fn entries(&self) -> &[BaselineEntry] {
        &self.entries
    }

    /// Says whether an entry matches this finding, whichever scenarios showed it.
    pub fn covers(&self, finding: &Finding) -> bool {
        finding.can_be_baselined() && self.entries.iter().any(|entry| entry.names(finding))
    }

    /// Marks the findings that are excused, and lists the entries that are stale.
    pub fn apply(&self, report: &mut Report) {
        for index in 0..report.findings.len() {
            let finding = &report.findings[index];
            let entry = self.entries.iter().find(|entry| entry.covers(finding, report));
            let spread_to = entry.map(|entry| self.spread(entry, finding, report));
            let finding = &mut report.findings[index];
            finding.baselined = spread_to.as_ref().is_some_and(Vec::is_empty);
            finding.spread_to = spread_to.unwrap_or_default();
        }
        let is_stale = |entry: &&BaselineEntry| {
            entry.status(report) == Status::Passed
                && !entry.intermittent
                && !report.findings.iter().any(|finding| entry.names(finding))
        };
        report.stale = self.entries.iter().filter(is_stale).cloned().collect();
        // The cause of a version 1 entry may contain a secret.
        report.stale.iter_mut().for_each(|entry| entry.cause = report.config.redact(&entry.cause));
        report.note_blocked_rules();

        for entry in self.entries.iter().filter(|entry| rules::find(&entry.rule).is_none()) {
            let (rule, known) = (&entry.rule, rules::all().map(|known| known.id));
            let guess = config::did_you_mean(rule, known);
            report.notes.push(format!("the baseline names `{rule}`, which is no rule{guess}"));
        }
        if self.entries.iter().any(|entry| entry.seen_in.is_none()) {
            report.notes.push(version_1::NOTE.into());
        }
    }

    /// Returns the scenarios that show the finding now, but did not when its entry was written.
    fn spread(&self, entry: &BaselineEntry, finding: &Finding, report: &Report) -> Vec<String> {
        let is_repeatable = !entry.intermittent && !finding.is_timed;
        let Some(seen_in) = entry.seen_in.as_ref().filter(|_| is_repeatable) else {
            return Vec::new();
        };
        let spread = report.scenarios.iter().filter(|run| {
            self.played.get(&run.host).is_some_and(|played| played.contains(&run.identity))
                && !seen_in.contains(&run.name)
                && finding.seen_in.contains(&(run.host, run.name.clone()))
        });
        Vec::from_iter(spread.map(|run| run.name.clone()).collect::<BTreeSet<_>>())
    }

    /// Returns a baseline that excuses this run's errors and warnings. An old entry stays unless
    /// its own scenario ran without showing the finding, so a partial run loses no entry.
    fn updated(&self, report: &Report) -> Self {
        let is_worth = |finding: &&Finding| {
            finding.is_established() && finding.level < Level::Advice && finding.can_be_baselined()
        };
        let found: Vec<&Finding> = report.findings.iter().filter(is_worth).collect();
        let mut entries: Vec<_> = found.iter().map(|it| self.entry_for(it, report)).collect();
        let stays = |entry: &&BaselineEntry| {
            let is_replaced = found.iter().any(|finding| entry.covers(finding, report));
            let is_open = entry.intermittent
                || entry.status(report) == Status::NotExercised
                || report.findings.iter().any(|finding| entry.covers(finding, report));
            is_open && !is_replaced
        };
        entries.extend(self.entries.iter().filter(stays).cloned());

        // Record the scenarios as played only if this run checked the rules of all the entries. A
        // scenario is not known to pass a rule that was not selected.
        let is_selected = |entry: &BaselineEntry| {
            report.rules.iter().any(|it| it.rule.id == entry.rule)
                || !rules::find(&entry.rule).is_some_and(|rule| rule.is_on(&report.config))
        };
        let mut played = self.played.clone();
        if entries.iter().all(is_selected) {
            for run in report.scenarios.iter().filter(|run| run.has_run()) {
                played.entry(run.host).or_default().insert(run.identity.clone());
            }
        }
        let new = Self::new(entries, played);
        if self.is_partial(report) && self.has_entries_of(&new) { self.clone() } else { new }
    }

    /// Says whether this run left out a scenario that an earlier run played.
    fn is_partial(&self, report: &Report) -> bool {
        let was_planned = |host: HostId, identity: &str| {
            let name = scenario_name(identity);
            report.scenarios.iter().any(|run| run.host == host && run.name == name)
        };
        self.played.iter().any(|(host, known)| !known.iter().all(|it| was_planned(*host, it)))
    }

    /// Says whether `other` has the same entries, ignoring scenarios that this baseline does not
    /// know.
    fn has_entries_of(&self, other: &Self) -> bool {
        let known: BTreeSet<&str> =
            self.played.values().flatten().map(|it| scenario_name(it)).collect();
        let narrowed = |entry: &BaselineEntry| {
            let mut entry = entry.clone();
            entry.seen_in.iter_mut().for_each(|names| names.retain(|name| known.contains(&**name)));
            entry
        };
        self.entries.iter().map(narrowed).eq(other.entries.iter().map(narrowed))
    }

    fn entry_for(&self, finding: &Finding, report: &Report) -> BaselineEntry {
        let old = self.entries.iter().find(|entry| entry.covers(finding, report));
        let intermittent = finding.is_intermittent() || old.is_some_and(|old| old.intermittent);
        let mut seen_in = old.and_then(|old| old.seen_in.clone()).unwrap_or_default();
        seen_in.retain(|name| intermittent || !self.was_played_again(name, report));
        seen_in.extend(finding.seen_in.iter().map(|(_, name)| name.clone()));
        let (scenario, host) = match old.filter(|old| old.may_still_show(finding, report)) {
            Some(old) => (old.scenario.clone(), old.host),
            None => (finding.scenario.clone(), finding.trace.host),
        };
        let (rule, cause) = (finding.rule.id.into(), finding.cause.clone());
        BaselineEntry { rule, cause, scenario, host, intermittent, seen_in: Some(seen_in) }
    }

    /// Says whether this run played a scenario on every host on which an earlier run played it.
    fn was_played_again(&self, name: &str, report: &Report) -> bool {
        let runs: Vec<_> =
            report.scenarios.iter().filter(|run| run.name == name && run.has_run()).collect();
        runs.first().is_some_and(|first| {
            let mut hosts = self.played.iter().filter(|(_, it)| it.contains(&first.identity));
            hosts.all(|(host, _)| runs.iter().any(|run| run.host == *host))
        })
    }
}

/// Returns the name part of a scenario's [identity](super::ScenarioResult::identity).
fn scenario_name(identity: &str) -> &str {
    identity.rsplit_once('@').map_or(identity, |(name, _)| name)
}

impl BaselineEntry {
    pub fn key(&self) -> (&str, &str) {
        (&self.rule, &self.cause)
    }

    fn names(&self, finding: &Finding) -> bool {
        self.rule == finding.rule.id
            && (self.cause == finding.cause
                || self.seen_in.is_none()
                    && version_1::cause(finding).as_ref() == Some(&self.cause))
    }

    /// Says whether this entry applies to the finding. A version 1 cause may match several bugs, so
    /// it applies only to those that the entry's own scenario shows.
    fn covers(&self, finding: &Finding, report: &Report) -> bool {
        finding.can_be_baselined()
            && self.names(finding)
            && (self.cause == finding.cause || self.may_still_show(finding, report))
    }

    /// Says whether the entry's scenario showed the finding in this run, or did not exercise the
    /// rule.
    fn may_still_show(&self, finding: &Finding, report: &Report) -> bool {
        finding.seen_in.contains(&(self.host, self.scenario.clone()))
            || self.status(report) == Status::NotExercised
    }

    /// Returns this run's status of the entry's rule, for the entry's scenario and host.
    fn status(&self, report: &Report) -> Status {
        let runs = report.scenarios.iter();
        let runs = runs.filter(|run| run.name == self.scenario && run.host == self.host);
        let statuses = runs.flat_map(|run| &run.statuses).filter(|(rule, _)| *rule == self.rule);
        statuses.map(|(_, status)| *status).max().unwrap_or(Status::NotExercised)
    }
}
