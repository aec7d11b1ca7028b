//! Runs a whole plan on one build, and keeps what a diff needs of it. No trace is kept.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::build::{Build, hits};
use super::code::Hits;
use super::known::KnownFinding;
use super::outline::Entry;
use super::session::{self, is_derived};
use crate::check::{self, Plan, Report, Watcher};
use crate::compare::{Figures, Prices, WorkloadFigures};
use crate::contract::HostId;
use crate::engine::{Coverage, DriverError};
use crate::rules::Violation;
use crate::scenario::{Scenario, Step};
use crate::trace::{End, Trace};

/// Sessions are listed by their [names](session::name).
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub outlines: BTreeMap<String, Vec<Entry>>,
    /// The sessions that ran to their end with the engine.
    pub complete: BTreeSet<String>,
    pub findings: Vec<KnownFinding>,
    pub figures: Figures,
    /// The sessions that the figures come from.
    pub measured: BTreeSet<String>,
    /// The watched code that each session ran, if it ran any.
    pub hits: BTreeMap<String, Hits>,
}

pub struct Recorder<'a> {
    pub build: &'a Build,
    pub prices: &'a Prices,
    pub watcher: &'a dyn Watcher,
    /// The sessions that are known to reach the changed code. They are played first.
    pub expected_hits: &'a BTreeMap<String, Hits>,
    /// Says whether a violation is of no interest unless it depends on timing.
    pub is_known: &'a (dyn Fn(&Violation) -> bool + Sync),
}

struct Recording<'a> {
    recorder: Recorder<'a>,
    taken: Mutex<(Record, Vec<WorkloadFigures>)>,
}

impl Record {
    /// Adds the record of other sessions, none of which was measured.
    pub fn extend(&mut self, other: Self) {
        self.outlines.extend(other.outlines);
        self.complete.extend(other.complete);
        self.hits.extend(other.hits);
        for finding in other.findings {
            let mut known = self.findings.iter_mut();
            match known.find(|it| (&it.rule, &it.cause) == (&finding.rule, &finding.cause)) {
                Some(known) => {
                    known.level = known.level.min(finding.level);
                    known.sessions.extend(finding.sessions);
                }
                None => self.findings.push(finding),
            }
        }
    }
}

impl Recorder<'_> {
    pub fn run(self, plan: &Plan) -> Result<(Record, Report), DriverError> {
        let recording = Recording { recorder: self, taken: Mutex::default() };
        let report = check::run(plan, &recording)?;
        let (mut record, workloads) = std::mem::take(&mut *recording.taken.lock());
        record.figures = Figures::over(&workloads, recording.recorder.prices);
        let complete = report.scenarios.iter().filter(|it| it.has_run());
        let complete = BTreeSet::from_iter(complete.map(|it| session::name(it.host, &it.name)));
        record.complete.retain(|name| complete.contains(name));
        let established = report.findings.iter().filter(|it| it.is_established());
        record.findings = established.map(KnownFinding::from).collect();
        Ok((record, report))
    }
}

impl Watcher for Recording<'_> {
    fn planned(&self, total: usize) {
        self.recorder.watcher.planned(total);
    }

    fn priority(&self, host: HostId, group: &[Scenario]) -> usize {
        let names = group.iter().map(|scenario| session::name(host, &scenario.name));
        names.filter(|name| self.recorder.expected_hits.contains_key(name)).count()
    }

    fn covered(&self, scenario: &Scenario, host: HostId, coverage: Coverage) {
        if !coverage.hits.is_empty() {
            self.taken.lock().0.hits.insert(session::name(host, &scenario.name), hits(&coverage));
        }
    }

    fn played(&self, scenario: &Scenario, trace: &Trace) {
        let Recorder { build, prices, watcher, .. } = &self.recorder;
        watcher.played(scenario, trace);
        let (name, outline) = (session::name(trace.host, &scenario.name), build.outline(trace));
        // Injected faults strike where the code writes, and so are not the same for both builds.
        let is_plain =
            !scenario.steps.iter().any(|it| matches!(it, Step::Fault(_) | Step::Call(_)));
        let is_plain = is_plain && !is_derived(scenario);
        let is_measured =
            is_plain && trace.end == End::Complete && trace.host == build.plan.hosts[0];
        let figures = is_measured.then(|| WorkloadFigures::of(&name, trace, prices));

        let (record, workloads) = &mut *self.taken.lock();
        record.measured.extend(is_measured.then(|| name.clone()));
        record.complete.extend(trace.used_engine().then(|| name.clone()));
        record.outlines.insert(name, outline);
        workloads.extend(figures);
    }

    fn knows(&self, violation: &Violation) -> bool {
        (self.recorder.is_known)(violation)
    }
}
