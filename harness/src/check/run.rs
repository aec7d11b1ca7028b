//! Runs a whole check: plays the scenarios on each host, then confirms each kind of violation once.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::finding::Replay;
use super::loading::{self, Unit};
use super::losses::FailureStreaks;
use super::unplayed::Unplayed;
use super::{Finding, Outcome, Plan, Played, Report, Shortfall, Sighting, Stage, Tally, Watcher};
use super::{idle, investigate, spare_shard, workers};
use crate::config::Config;
use crate::contract::HostId;
use crate::engine::DriverError;
use crate::host::Setup;
use crate::rules;
use crate::scenario::Scenario;
use crate::trace::End;

/// The shorter timeout that is used on a host after a hang or an overrun. Exceeding it is never a
/// finding.
const REDUCED_DEADLINE_SECONDS: f64 = 1.5;
const REDUCED_SCENARIO_SECONDS: f64 = 8.0;
const SHRINK_FOR: Duration = Duration::from_secs(4);
/// Each set of options needs a process, and the finding must name the one that matters.
const SHRINK_OPTIONS_FOR: Duration = Duration::from_secs(15);
const SHRINK_LONG_FOR: Duration = Duration::from_secs(60);
/// How many scenarios are replayed to reproduce a violation before it counts as intermittent.
const WITNESSES: usize = 3;
/// How many findings get their line, the worst first. On a large plugin each takes seconds.
const LOCATED: usize = 5;

struct Run<'a> {
    plan: &'a Plan,
    watcher: &'a dyn Watcher,
    losses: Mutex<FailureStreaks>,
    unplayed: Mutex<Unplayed>,
    /// The plan with reduced time limits. It is used for the hosts in `slow_hosts`.
    reduced: Plan,
    slow_hosts: Mutex<BTreeSet<HostId>>,
    tally: Mutex<Tally>,
    /// For each rule and cause, the best sightings so far.
    leads: Mutex<Vec<Vec<Sighting>>>,
    /// The findings for hangs. A hang is confirmed at once, while the other threads continue.
    hangs: Mutex<Vec<Finding>>,
}

pub fn run(plan: &Plan, watcher: &dyn Watcher) -> Result<Report, DriverError> {
    match spare_shard::plan(plan) {
        Some(loading) => Ok(spare_shard::report(plan, play_and_confirm(&loading, &())?)),
        None => play_and_confirm(plan, watcher),
    }
}

fn play_and_confirm(plan: &Plan, watcher: &dyn Watcher) -> Result<Report, DriverError> {
    let mut setup = Setup { counts_functions: !plan.setup.inspect, ..plan.setup.clone() };
    for scenario in plan.groups.iter().flatten().filter(|it| !it.options.is_empty()) {
        Arc::make_mut(&mut setup.config).secrets.collect(&scenario.options.clone().into());
    }
    let plan = &Plan { setup, ..plan.clone() };
    let mut units = plan.units();
    units.sort_by_cached_key(|(host, group)| Reverse(watcher.priority(*host, group)));
    watcher.planned(units.iter().map(|(_, group)| group.len()).sum());

    let (losses, unplayed, slow_hosts, tally, leads, hangs) = Default::default();
    let reduced = with_reduced_limits(plan);
    let run = Run { plan, watcher, losses, unplayed, reduced, slow_hosts, tally, leads, hangs };
    let (ended, refused) = loading::while_asking_installed(plan, || run.play_units(&units));
    ended?;
    let more = run.follow_up(&units, refused);
    if !more.is_empty() {
        watcher.planned(units.iter().chain(&more).map(|(_, group)| group.len()).sum());
    }
    run.play_units(&more)?;
    let hosts = plan.hosts.iter().copied().chain(more.iter().map(|(host, _)| *host));
    let plan = &Plan { hosts: Vec::from_iter(BTreeSet::from_iter(hosts)), ..plan.clone() };

    let mut findings = std::mem::take(&mut *lock(&run.hangs));
    let mut leads = std::mem::take(&mut *lock(&run.leads));
    // A hang that was confirmed on one host may have a more severe level on another.
    let is_settled = |best: &Sighting| {
        findings.iter().any(|it| it.is_of(&best.violation) && it.level <= best.violation.level)
    };
    leads.retain(|lead| !is_settled(&lead[0]));
    leads.sort_by_cached_key(|lead| {
        let violation = &lead[0].violation;
        (violation.level, rules::all().position(|it| it == violation.rule), violation.cause.clone())
    });
    let without_lines = &Plan { finds_lines: false, ..plan.clone() };
    let plans = std::iter::repeat_n(plan, LOCATED).chain(std::iter::repeat(without_lines));
    let leads: Vec<_> = leads.into_iter().zip(plans).collect();
    findings.extend(workers::in_parallel(&leads, plan.jobs, async |(lead, plan)| {
        let plan: &Plan = plan;
        if !watcher.needs_confirming(&lead[0].violation) {
            let mut unsaved = plan.clone();
            unsaved.origin.findings = None;
            return Ok(Finding::new(&unsaved, lead[0].clone(), Replay::Interrupted));
        }
        confirm(plan, lead).await.inspect(|finding| watcher.confirmed(finding))
    })?);
    let mut tally = lock(&run.tally);
    lock(&run.unplayed).add_to(&mut tally, plan);
    if tally.has_idle_owner() && !plan.interrupt.is_raised() {
        tally.note(idle::note(plan));
    }
    Ok(tally.report(plan, findings))
}

impl Run<'_> {
    fn play_units(&self, units: &[Unit]) -> Result<(), DriverError> {
        for (host, group) in units {
            group.iter().for_each(|scenario| lock(&self.tally).expect(scenario, *host));
        }
        let played = workers::in_parallel(units, self.plan.jobs, async |(host, group)| {
            tokio::select! {
                biased;
                () = self.plan.interrupt.raised() => Ok(()),
                ended = self.play_group(*host, group) => ended,
            }
        });
        played.map(drop)
    }

    /// Returns what is left to play after the planned `units`: the scenario that shows a refusal by
    /// the installed OpenClaw, and all others on an older host if the newest gets no engine.
    fn follow_up(&self, units: &[Unit], refused: Option<Unit>) -> Vec<Unit> {
        let (losses, first) = (lock(&self.losses), self.plan.hosts[0]);
        let mut more = Vec::from_iter(refused.filter(|(host, _)| !losses.is_refused_on(*host)));
        let lacks_engine = losses.is_refused_on(first) && !lock(&self.slow_hosts).contains(&first);
        if lacks_engine && let Some((host, rest)) = loading::fall_back(self.plan, units) {
            let note = format!("{first} gets no engine, so every scenario was played on {host}");
            lock(&self.tally).note(note);
            more.extend(rest);
        }
        more
    }

    async fn play_group(&self, host: HostId, group: &[Scenario]) -> Result<(), DriverError> {
        let mut open: Option<(Stage, &Plan)> = None;
        for (position, scenario) in group.iter().enumerate() {
            if let Some(why) = lock(&self.losses).reason_to_skip(host, scenario) {
                lock(&self.tally).skip(scenario, host, why);
                continue;
            }
            let plan =
                if lock(&self.slow_hosts).contains(&host) { &self.reduced } else { self.plan };
            let mut stage = match open.take() {
                Some((stage, opened_with)) if std::ptr::eq(opened_with, plan) => stage,
                _ => Stage::open(plan, host).await?,
            };
            match stage.play(plan, scenario).await {
                Ok(played) => {
                    if let Some(coverage) = stage.host.coverage().await {
                        self.watcher.covered(scenario, host, coverage);
                    }
                    open = Some((stage, plan));
                    self.record(plan, scenario, played, &group[..position]).await?;
                }
                Err(DriverError::Internal(why)) => {
                    lock(&self.tally).break_off(scenario, host, &why);
                }
                Err(setup) => return Err(setup),
            }
        }
        if let Some((stage, _)) = open {
            if let Some(folder) = stage.host.kept_state() {
                let names = format!("{} on {host}", group[0].name);
                lock(&self.tally).note(format!(
                    "The state of {names} and its group is kept in {}",
                    folder.display()
                ));
            }
            let functions = stage.host.functions().await;
            lock(&self.tally).add_functions(functions);
            stage.close().await;
        }
        Ok(())
    }

    async fn record(
        &self,
        plan: &Plan,
        scenario: &Scenario,
        mut played: Played,
        earlier: &[Scenario],
    ) -> Result<(), DriverError> {
        self.watcher.played(scenario, &played.trace);
        // What happens under a varied option says nothing about the other scenarios.
        let is_usual = !scenario.varies_options();
        if is_usual {
            lock(&self.losses).note(&played.trace);
        }
        lock(&self.unplayed).note(plan, scenario, &played.trace);
        let (hung, host) = (is_usual && played.hung(plan), played.trace.host);
        if hung && !std::ptr::eq(plan, self.plan) {
            let why = Shortfall::new(
                format!(
                    "after an earlier hang or overrun, it did not answer within \
                     {REDUCED_DEADLINE_SECONDS} s"
                ),
                "fix that hang or overrun",
            );
            played.sightings.retain(|sighting| !sighting.violation.is_timed);
            played.result.outcome = Outcome::Incomplete(why.clone());
            lock(&self.tally).skip(scenario, host, why);
        }
        lock(&self.tally).add(&played);
        if plan.keeps_traces {
            lock(&self.tally).keep_trace(&played);
        }
        let is_slow = hung || is_usual && played.trace.end == End::Overran;
        let is_first_hang = is_slow && lock(&self.slow_hosts).insert(host) && hung;
        for sighting in played.sightings {
            let sighting = Sighting { after: earlier.to_vec(), ..sighting };
            let is_new = self.keep(sighting.clone());
            if is_first_hang && is_new && sighting.is_costly() {
                let finding = confirm(plan, &[sighting]).await?;
                self.watcher.confirmed(&finding);
                lock(&self.hangs).push(finding);
            }
        }
        Ok(())
    }

    /// Keeps the sighting if it is among the best for its rule and cause. Says whether it is the
    /// first for that rule and cause.
    fn keep(&self, sighting: Sighting) -> bool {
        let mut leads = lock(&self.leads);
        match leads.iter_mut().find(|lead| lead[0].violation.is_same_as(&sighting.violation)) {
            Some(lead) => {
                lead.push(sighting);
                lead.sort_by_cached_key(Sighting::rank);
                lead.truncate(WITNESSES);
                false
            }
            None => {
                leads.push(vec![sighting]);
                true
            }
        }
    }
}

/// Returns a finding for the first sighting that can be reproduced. If none can, returns an
/// unconfirmed finding for the best sighting.
async fn confirm(plan: &Plan, sightings: &[Sighting]) -> Result<Finding, DriverError> {
    let (mut replay, mut behind_bypass) = (Replay::Interrupted, None);
    for sighting in sightings.iter().take(if sightings[0].is_costly() { 1 } else { WITNESSES }) {
        // By default a scenario from a file is not shrunk: people write short ones, and the finding
        // should point at the line that they wrote.
        let shrink_for = match &sighting.scenario {
            Scenario { shrink: true, .. } => SHRINK_LONG_FOR,
            scenario if scenario.varies_options() => SHRINK_OPTIONS_FOR,
            Scenario { source: None, .. } => SHRINK_FOR,
            _ => Duration::ZERO,
        };
        let finding = investigate(plan, sighting.clone(), shrink_for, |_| true).await?;
        if finding.confirmed {
            return Ok(finding);
        }
        if finding.was_replayed {
            replay = Replay::DidNotShow;
        }
        behind_bypass.get_or_insert(finding.behind_bypass);
    }
    let finding = Finding::new(plan, sightings[0].clone(), replay);
    Ok(Finding { behind_bypass: behind_bypass == Some(true), ..finding })
}

fn with_reduced_limits(plan: &Plan) -> Plan {
    let mut config = Config::clone(&plan.setup.config);
    config.limits.deadline_seconds = config.limits.deadline_seconds.min(REDUCED_DEADLINE_SECONDS);
    config.limits.scenario_seconds = config.limits.scenario_seconds.min(REDUCED_SCENARIO_SECONDS);
    let mut reduced = plan.clone();
    reduced.setup.config = Arc::new(config);
    reduced
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
