//! Makes a new baseline from the old one and the results of a run.

use std::collections::BTreeSet;

use super::{Baseline, BaselineEntry, Found, Results};
use crate::config::Level;
use crate::contract::HostId;
use crate::rules::Status;

impl Baseline {
    /// Returns a baseline that excuses this run's errors and warnings. An old entry stays unless
    /// its own scenario ran without showing the finding, so a partial run loses no entry.
    pub(super) fn updated(&self, results: &Results) -> Self {
        let (worth, others): (Vec<_>, Vec<_>) = results
            .findings
            .iter()
            .partition(|it| it.is_established && it.level < Level::Advice && it.can_be_baselined);
        let mut entries: Vec<_> = worth.iter().map(|it| self.entry_for(it, results)).collect();
        let unreplaced =
            self.entries.iter().filter(|old| !worth.iter().any(|it| old.covers(it, results)));
        entries.extend(unreplaced.filter_map(|old| {
            match others.iter().find(|it| old.covers(it, results)) {
                Some(found) => Some(self.with_milder_finding(old, found, results)),
                None if old.intermittent || old.status(results) == Status::NotExercised => {
                    Some(old.clone())
                }
                None => None,
            }
        }));

        // Record the scenarios as played only if this run checked the rules of all the entries. A
        // scenario is not known to pass a rule that was not selected.
        let mut played = self.played.clone();
        if !entries.iter().any(|entry| results.unselected_rules.contains(&*entry.rule)) {
            for run in results.scenarios.iter().filter(|run| run.has_run()) {
                played.entry(run.host).or_default().insert(run.identity.clone());
            }
        }
        let new = Self::new(entries, played);
        if self.is_partial(results) && self.has_entries_of(&new) { self.clone() } else { new }
    }

    /// Says whether this run left out a scenario that an earlier run played.
    fn is_partial(&self, results: &Results) -> bool {
        let was_planned = |host: HostId, identity: &str| {
            let name = scenario_name(identity);
            results.scenarios.iter().any(|run| run.host == host && run.name == name)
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

    fn entry_for(&self, found: &Found, results: &Results) -> BaselineEntry {
        let old = self.entry_of(found, results);
        let intermittent = found.is_intermittent || old.is_some_and(|old| old.intermittent);
        let mut seen_in = old.and_then(|old| old.seen_in.clone()).unwrap_or_default();
        seen_in.retain(|name| intermittent || !self.was_played_again(name, results));
        seen_in.extend(found.seen_in.iter().map(|(_, name)| name.clone()));
        let (host, scenario) = match old.filter(|old| old.may_still_show(found, results)) {
            Some(old) => (old.host, old.scenario.clone()),
            None => found.place.clone(),
        };
        BaselineEntry {
            rule: found.rule.clone(),
            cause: found.cause.clone(),
            level: Some(old.map_or(found.level, |old| self.level_for(old, found.level, results))),
            scenario,
            host,
            intermittent,
            seen_in: Some(seen_in),
        }
    }

    /// Returns an old entry whose finding is now advice or unconfirmed, with its level brought up
    /// to date.
    fn with_milder_finding(
        &self,
        old: &BaselineEntry,
        found: &Found,
        results: &Results,
    ) -> BaselineEntry {
        // What only `contract` shows is still a warning in a run that asks for that host.
        let mildest = if old.host == HostId::Contract { Level::Warning } else { Level::Advice };
        let level = self.level_for(old, found.level.min(mildest), results);
        BaselineEntry { level: Some(level), ..old.clone() }
    }

    /// Returns the new level of an entry. It becomes milder only if the run played every scenario
    /// in which the finding could be worse.
    fn level_for(&self, old: &BaselineEntry, seen: Level, results: &Results) -> Level {
        let mut names = old.seen_in.iter().flatten();
        let is_conclusive = !old.intermittent && names.all(|it| self.was_played_again(it, results));
        old.level.filter(|_| !is_conclusive).map_or(seen, |level| level.min(seen))
    }

    /// Says whether this run played a scenario on every host on which an earlier run played it.
    fn was_played_again(&self, name: &str, results: &Results) -> bool {
        let runs: Vec<_> =
            results.scenarios.iter().filter(|run| run.name == name && run.has_run()).collect();
        runs.first().is_some_and(|first| {
            let mut hosts = self.played.iter().filter(|(_, it)| it.contains(&first.identity));
            hosts.all(|(host, _)| runs.iter().any(|run| run.host == *host))
        })
    }
}

/// Returns the name part of a scenario's [identity](crate::check::ScenarioResult::identity).
fn scenario_name(identity: &str) -> &str {
    identity.rsplit_once('@').map_or(identity, |(name, _)| name)
}
