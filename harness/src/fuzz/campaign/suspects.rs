//! The violations that the search has seen, grouped by cause, until triage confirms them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::check::{Finding, Sighting};
use crate::config::Level;
use crate::fuzz::Play;
use crate::scenario::Scenario;

/// How many times a violation that does not reproduce is triaged, each time from another case.
const MAX_TRIES: u32 = 3;
/// The most causes that are triaged for one rule. An error's text may contain the input that caused
/// it, and so give a new cause in every case.
const MAX_CAUSES: usize = 8;

/// A rule's id and a cause.
pub type Key = (&'static str, String);

#[derive(Default)]
pub struct Suspects {
    groups: BTreeMap<Key, Group>,
    waiting: Vec<Suspect>,
    /// The rules that were violated with more than `MAX_CAUSES` causes.
    overflowing: BTreeSet<&'static str>,
}

struct Group {
    /// The worst level so far. A violation may be advice on `contract`, and an error on a shipped
    /// host.
    level: Level,
    tries: u32,
    is_waiting: bool,
    finding: Option<Finding>,
}

pub struct Suspect {
    pub sighting: Sighting,
    pub seen_after: Duration,
    pub cut_short: bool,
}

impl Suspects {
    /// Queues the case's violations that need triage. Says whether any of them is independent of
    /// wall-clock time, since a machine's load must not decide what the corpus holds.
    pub fn add(
        &mut self,
        play: &Play,
        seen_after: Duration,
        before: impl Fn() -> Vec<Scenario>,
    ) -> bool {
        let waiting = self.waiting.len();
        for sighting in &play.played.sightings {
            if self.admits(sighting) {
                // Advice is mostly about timing, and is not worth a replay of the earlier cases.
                let after =
                    if sighting.violation.level < Level::Advice { before() } else { Vec::new() };
                let sighting = Sighting { after, ..sighting.clone() };
                self.waiting.push(Suspect { sighting, seen_after, cut_short: play.cut_short });
            }
        }
        self.waiting[waiting..].iter().any(|it| !it.sighting.violation.is_timed)
    }

    /// Returns how many causes wait for triage, or are in it.
    pub fn pending(&self) -> usize {
        self.groups.values().filter(|group| group.is_waiting).count()
    }

    pub fn established(&self) -> usize {
        let findings = self.groups.values().filter_map(|group| group.finding.as_ref());
        findings.filter(|finding| finding.is_established()).count()
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let note =
            |rule| format!("{rule} was broken in more ways than the {MAX_CAUSES} that are shown");
        self.overflowing.iter().map(note)
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.groups.into_values().filter_map(|group| group.finding).collect()
    }

    fn admits(&mut self, sighting: &Sighting) -> bool {
        let (key, level) = (key(sighting), sighting.violation.level);
        let of_rule =
            self.groups.iter().filter(|(other, group)| other.0 == key.0 && group.level <= level);
        if !self.groups.contains_key(&key) && of_rule.count() >= MAX_CAUSES {
            self.overflowing.insert(key.0);
            return false;
        }
        let new = Group { level, tries: 0, is_waiting: false, finding: None };
        let group = self.groups.entry(key).or_insert(new);
        let is_open = !group.is_waiting && !group.is_confirmed() && group.tries < MAX_TRIES;
        let admits = level < group.level || level == group.level && is_open;
        if admits {
            (group.level, group.is_waiting) = (level, true);
            group.tries += 1;
        }
        admits
    }

    /// Removes and returns the worst suspect, with the number of suspects that were waiting.
    pub fn next(&mut self) -> Option<(Suspect, usize)> {
        let waiting = self.waiting.len();
        let worst = (0..waiting).min_by_key(|at| self.waiting[*at].sighting.violation.level)?;
        let suspect = self.waiting.remove(worst);
        // Milder suspects with the same cause are dropped, since they would overwrite this finding.
        self.waiting.retain(|other| key(&other.sighting) != key(&suspect.sighting));
        Some((suspect, waiting))
    }

    pub fn settle(&mut self, key: &Key, finding: Option<Finding>) {
        let group = self.groups.get_mut(key).expect("a suspect has a group");
        group.is_waiting = false;
        if finding.as_ref().is_some_and(|finding| finding.confirmed || !group.is_confirmed()) {
            group.finding = finding;
        }
    }
}

impl Group {
    fn is_confirmed(&self) -> bool {
        self.finding
            .as_ref()
            .is_some_and(|finding| finding.confirmed && finding.level <= self.level)
    }
}

pub fn key(sighting: &Sighting) -> Key {
    (sighting.violation.rule.id, sighting.violation.cause.clone())
}
