//! Combines the results of the scenarios, in any order, into one report.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Instant;

use super::build::stale_build;
use super::causes::Dependencies;
use super::figures::Measurements;
use super::hints::Usage;
use super::{
    ExcusedChecks, Figures, Finding, KeptTraces, Outcome, Plan, Played, Report, ScenarioResult,
    Shortfall, Subject, Support, redact,
};
use crate::confine::Confinement;
use crate::contract::{HostId, Instance, Method, Operation, Runtime, js};
use crate::engine::{FunctionUse, stores};
use crate::rules::{self, Effect, Excuse, FailedBackend, Health, Note, Rule, RuleStatus, Status};
use crate::scenario::Scenario;

pub struct Tally {
    started: Instant,
    /// The worst result of each scenario on each host.
    scenarios: BTreeMap<(HostId, String), ScenarioResult>,
    /// For each planned scenario, the result to report if it is never played.
    planned: Vec<ScenarioResult>,
    /// The hosts on which scenarios were skipped.
    skipping: BTreeSet<HostId>,
    rules: BTreeMap<&'static str, RuleStatus>,
    /// Where and how often each rule and cause was seen.
    seen: BTreeMap<(&'static str, String), Occurrences>,
    /// For each rule and excuse, the scenarios in which checks were excused.
    excused: BTreeMap<(&'static str, String), BTreeSet<String>>,
    /// For each rule, a failed backend that may or may not explain a violation.
    inconclusive: BTreeMap<&'static str, FailedBackend>,
    ties: Dependencies,
    health: Health,
    backend_names: BTreeSet<String>,
    engine: Option<Instance>,
    doubt: Option<Shortfall>,
    measurements: Measurements,
    usage: Usage,
    notes: BTreeSet<String>,
    traces: KeptTraces,
}

#[derive(Default)]
struct Occurrences {
    places: BTreeSet<(HostId, String)>,
    times: usize,
    /// Whether it was seen in a scenario in which no bypass had been mended.
    is_met_today: bool,
}

impl Tally {
    pub fn new() -> Self {
        let (scenarios, planned, skipping, rules, seen) = Default::default();
        let (excused, inconclusive, health, engine, measurements, notes) = Default::default();
        Self {
            started: Instant::now(),
            scenarios,
            planned,
            skipping,
            rules,
            seen,
            excused,
            inconclusive,
            ties: Dependencies::default(),
            health,
            backend_names: BTreeSet::new(),
            engine,
            doubt: None,
            measurements,
            usage: Usage::default(),
            traces: KeptTraces::default(),
            notes,
        }
    }

    /// Records that a scenario is planned, so that it is counted even if it is never played.
    pub fn expect(&mut self, scenario: &Scenario, host: HostId) {
        let outcome = Outcome::Incomplete(Shortfall::interrupted());
        self.planned.push(ScenarioResult::new(scenario, host, outcome));
    }

    pub fn add(&mut self, played: &Played) {
        let (result, trace) = (&played.result, &played.trace);
        let place = (result.host, result.name.clone());
        for sighting in &played.sightings {
            let breach = (sighting.violation.rule.id, sighting.violation.cause.clone());
            let seen = self.seen.entry(breach).or_default();
            seen.places.insert(place.clone());
            seen.times += 1;
            seen.is_met_today |= !trace.behind_bypass;
        }
        self.ties.add(played);
        self.health.add(&played.contacts);
        self.backend_names.extend(redact::backend_names(trace).map(String::from));
        for excused in &played.excused {
            let key = (excused.rule.id, excused.excuse.to_string());
            self.excused.entry(key).or_default().insert(result.name.clone());
            if let (true, Excuse::FailedBackend(failed)) =
                (excused.hides_violation, &excused.excuse)
            {
                self.inconclusive.insert(excused.rule.id, failed.clone());
            }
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
        if trace.loaded.has_engine() {
            self.doubt = self.doubt.take().or(trace.loaded.doubt.clone().map(Shortfall::from));
            if !trace.loaded.mended.is_empty() {
                self.note("the scenarios were played as if the load error were mended".into());
            }
        }
        self.measurements.add(&result.name, trace);
        self.usage.add_trace(trace);
    }

    /// Says whether the engine owns compaction, and left every history as it was although some were
    /// over their budget.
    pub(super) fn has_idle_owner(&self) -> bool {
        self.usage.is_idle()
    }

    pub fn keep_trace(&mut self, Played { result, trace, .. }: &Played) -> io::Result<()> {
        self.traces.add(&result.name, trace)
    }

    pub fn add_functions(&mut self, functions: Vec<FunctionUse>) {
        self.usage.add_functions(functions);
    }

    /// Records a scenario that was left out because of a fault in the engine.
    pub fn skip(&mut self, scenario: &Scenario, host: HostId, why: Shortfall) {
        self.skipping.insert(host);
        self.add_incomplete(scenario, host, why);
    }

    /// Records a scenario that produced no trace because of an internal error in ctxcheck.
    pub fn break_off(&mut self, scenario: &Scenario, host: HostId, why: &str) {
        self.add_incomplete(scenario, host, Shortfall::broke_off(why));
    }

    /// Records a scenario that was not played to its end.
    pub(super) fn add_incomplete(&mut self, scenario: &Scenario, host: HostId, why: Shortfall) {
        let result = ScenarioResult::new(scenario, host, Outcome::Incomplete(why));
        self.scenarios.insert((host, scenario.name.clone()), result);
    }

    pub fn note(&mut self, note: String) {
        self.notes.insert(note);
    }

    pub fn report(&self, plan: &Plan, mut findings: Vec<Finding>) -> Report {
        let order = |finding: &Finding| rules::all().position(|rule| rule.id == finding.rule.id);
        findings
            .sort_by_cached_key(|it| (!it.is_established(), it.level, order(it), it.cause.clone()));
        let mut reported = BTreeSet::new();
        findings.retain(|it| reported.insert((it.rule.id, it.raw_cause.clone())));
        findings.iter_mut().for_each(|finding| self.add_places(finding));
        self.ties.link(&mut findings);

        let (target, config) = (&plan.setup.target, &plan.setup.config);
        let mut scenarios = self.scenarios.clone();
        for planned in &self.planned {
            scenarios
                .entry((planned.host, planned.name.clone()))
                .or_insert_with(|| planned.clone());
        }
        let excused = self.excused.iter().map(|((rule, excuse), scenarios)| ExcusedChecks {
            rule,
            excuse: excuse.clone(),
            scenarios: scenarios.iter().cloned().collect(),
        });
        let mut notes = self.notes.clone();
        if target.has_process() {
            notes.extend(self.engine.iter().flat_map(|engine| self.usage.notes(engine)));
            notes.extend(Confinement::gaps(config).into_iter().map(String::from));
        }
        let modelled = if plan.setup.real_host.is_none() { &plan.hosts[..] } else { &[] };
        notes.extend(target.version_notes(modelled));
        notes.extend(stores::note(config, target));
        notes.extend(target.folder().zip(target.entry()).and_then(stale_build));
        let mut report = Report {
            subject: Subject {
                name: target.name().into(),
                target: plan.origin.target.clone(),
                folder: target.folder().map(Into::into),
                entry: target.entry().map(Into::into),
            },
            config: config.clone(),
            hosts: plan.hosts.clone(),
            on_real_host: plan.setup.real_host.is_some(),
            rules: plan.rules.iter().map(|rule| self.status(rule, &findings)).collect(),
            findings,
            scenarios: scenarios.into_values().collect(),
            excused: excused.collect(),
            failed_backends: self.failed_backends(),
            loading: target.loading_judges(modelled),
            doubt: self.doubt.clone(),
            is_spare_shard: false,
            is_quick: plan.is_quick,
            runtimes: self.engine.iter().flat_map(runtimes).collect(),
            figures: Figures { functions: self.usage.coverage(), ..self.measurements.figures() },
            traces: self.traces.clone(),
            campaign: None,
            stale: Vec::new(),
            notes: notes.into_iter().collect(),
            fail_on: plan.fail_on,
            interrupted: plan.interrupt.is_raised(),
            elapsed: self.started.elapsed(),
        };
        let secrets = config.secrets.except_names(self.backend_names.iter().map(String::as_str));
        report.redact(&secrets);
        report
    }

    fn failed_backends(&self) -> Vec<Shortfall> {
        let mut failed: Vec<FailedBackend> = self.health.failed().collect();
        for other in self.inconclusive.values() {
            if failed.iter().all(|known| known.backend != other.backend) {
                failed.push(other.clone());
            }
        }
        failed.iter().map(|it| Shortfall::new(it.to_string(), it.remedy())).collect()
    }

    fn add_places(&self, finding: &mut Finding) {
        if let Some(seen) = self.seen.get(&(finding.rule.id, finding.raw_cause.clone())) {
            finding.seen_in.extend(seen.places.iter().cloned());
            finding.times_seen = seen.times;
            finding.behind_bypass &= !seen.is_met_today;
        }
        let (hosts, mut names): (BTreeSet<HostId>, BTreeSet<String>) =
            finding.seen_in.iter().cloned().unzip();
        names.remove(&finding.scenario);
        finding.caused_skips =
            finding.rule.effect == Effect::ProcessEnds && !hosts.is_disjoint(&self.skipping);
        (finding.hosts, finding.also_in) =
            (hosts.into_iter().collect(), names.into_iter().collect());
    }

    fn status(&self, rule: &'static Rule, findings: &[Finding]) -> RuleStatus {
        let untouched = RuleStatus { rule, status: Status::NotExercised, note: None };
        let is_found = findings.iter().any(|finding| finding.rule.id == rule.id);
        match self.rules.get(rule.id) {
            _ if is_found => RuleStatus { status: Status::Failed, ..untouched },
            _ if let Some(failed) = self.inconclusive.get(rule.id) => RuleStatus {
                note: Some(Note::of(&Excuse::FailedBackend(failed.clone()))),
                ..untouched
            },
            // The violation turned out to belong to another rule.
            Some(known) if known.status == Status::Failed => untouched,
            Some(known) => known.clone(),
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
