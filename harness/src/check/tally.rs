//! Adding up what each scenario gave, in any order, into one report.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::figures::Measurements;
use super::report::clean;
use super::{Finding, Outcome, Plan, Played, Report, ScenarioResult, Subject, Support};
use crate::contract::{HostId, Instance, Method, Operation, Runtime, js};
use crate::rules::{self, Rule, RuleStatus, Status};
use crate::scenario::Scenario;

pub struct Tally {
    started: Instant,
    /// The worst result of each scenario on each host.
    scenarios: BTreeMap<(HostId, String), ScenarioResult>,
    rules: BTreeMap<&'static str, RuleStatus>,
    /// Where each rule and cause was seen.
    seen: BTreeMap<(&'static str, String), BTreeSet<(HostId, String)>>,
    engine: Option<Instance>,
    measurements: Measurements,
    notes: BTreeSet<String>,
}

impl Tally {
    pub fn new() -> Self {
        let (scenarios, rules, seen, measurements, notes) = Default::default();
        Self { started: Instant::now(), scenarios, rules, seen, engine: None, measurements, notes }
    }

    pub fn add(&mut self, played: &Played) {
        let (result, trace) = (&played.result, &played.trace);
        let place = (result.host, result.name.clone());
        for sighting in &played.sightings {
            let breach = (sighting.violation.rule.id, sighting.violation.cause.clone());
            self.seen.entry(breach).or_default().insert(place.clone());
        }
        let known = self.scenarios.entry(place).or_insert_with(|| result.clone());
        if result.outcome.weight() > known.outcome.weight() {
            known.clone_from(result);
        }
        for new in &played.statuses {
            let known = self.rules.entry(new.rule.id).or_insert_with(|| new.clone());
            if (new.status, &new.note) > (known.status, &known.note) {
                known.clone_from(new);
            }
        }
        if self.engine.is_none() {
            let factories = trace.calls().filter(|(_, call)| call.method == Method::Factory);
            let mut made =
                factories.filter_map(|(_, call)| Instance::read(&call.returned()?.value));
            self.engine = made.next();
        }
        self.measurements.add(&result.name, trace);
    }

    /// Records a scenario that gave no trace to judge.
    pub fn skip(&mut self, scenario: &Scenario, host: HostId, outcome: Outcome) {
        let name = scenario.name.clone();
        let result =
            ScenarioResult { name, host, outcome, statuses: Vec::new(), elapsed: Duration::ZERO };
        self.scenarios.insert((host, scenario.name.clone()), result);
    }

    pub fn note(&mut self, note: String) {
        self.notes.insert(note);
    }

    pub fn report(&self, plan: &Plan, mut findings: Vec<Finding>) -> Report {
        let order = |finding: &Finding| rules::all().position(|rule| rule.id == finding.rule.id);
        findings.sort_by_cached_key(|it| (!it.confirmed, it.level, order(it), it.cause.clone()));
        let mut reported = BTreeSet::new();
        findings.retain(|it| reported.insert((it.rule.id, it.cause.clone())));
        findings.iter_mut().for_each(|finding| self.add_places(finding));

        let (target, config) = (&plan.setup.target, &plan.setup.config);
        let mut scenarios: Vec<ScenarioResult> = self.scenarios.values().cloned().collect();
        for scenario in &mut scenarios {
            if let Outcome::NotExercised(why) | Outcome::Incomplete(why) = &mut scenario.outcome {
                *why = clean(config, why);
            }
        }
        Report {
            subject: Subject {
                name: target.name().into(),
                target: plan.origin.target.clone(),
                folder: target.folder().map(Into::into),
                entry: target.entry().map(Into::into),
            },
            config: config.clone(),
            hosts: plan.hosts.clone(),
            on_real_host: plan.setup.real_host.is_some(),
            rules: plan.rules.iter().map(|rule| self.status(plan, rule, &findings)).collect(),
            findings,
            scenarios,
            runtimes: self.engine.iter().flat_map(runtimes).collect(),
            figures: self.measurements.figures(),
            campaign: None,
            stale: Vec::new(),
            notes: self.notes.iter().cloned().collect(),
            fail_on: plan.fail_on,
            interrupted: plan.interrupt.is_raised(),
            elapsed: self.started.elapsed(),
        }
    }

    fn add_places(&self, finding: &mut Finding) {
        let places = self.seen.get(&(finding.rule.id, finding.cause.clone())).into_iter().flatten();
        let (mut hosts, mut names): (BTreeSet<HostId>, BTreeSet<String>) = places.cloned().unzip();
        hosts.extend(&finding.hosts);
        names.remove(&finding.scenario);
        (finding.hosts, finding.also_in) =
            (hosts.into_iter().collect(), names.into_iter().collect());
    }

    fn status(&self, plan: &Plan, rule: &'static Rule, findings: &[Finding]) -> RuleStatus {
        let untouched = RuleStatus { rule, status: Status::NotExercised, note: None };
        let is_found = findings.iter().any(|finding| finding.rule.id == rule.id);
        match self.rules.get(rule.id) {
            _ if is_found => RuleStatus { status: Status::Failed, ..untouched },
            // Its breach turned out to be another rule's.
            Some(known) if known.status == Status::Failed => untouched,
            Some(known) => {
                let note = known.note.as_ref().map(|note| clean(&plan.setup.config, note));
                RuleStatus { note, ..known.clone() }
            }
            None => untouched,
        }
    }
}

impl Default for Tally {
    fn default() -> Self {
        Self::new()
    }
}

fn runtimes(engine: &Instance) -> impl Iterator<Item = Support> {
    let cells = Runtime::ALL
        .into_iter()
        .flat_map(|runtime| Operation::ALL.map(|operation| (runtime, operation)));
    cells.map(|(runtime, operation)| {
        let requirement = engine.requirement(operation);
        let name = |value| js::text(value).map_or_else(|| js::describe(value), String::from);
        Support {
            runtime,
            operation,
            met: requirement.is_met_on(runtime),
            missing: requirement.missing_on(runtime).into_iter().map(name).collect(),
            enforced: operation == Operation::AgentRun,
        }
    })
}
