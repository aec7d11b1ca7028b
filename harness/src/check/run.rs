//! Runs a whole check: plays the scenarios on each host, then confirms each kind of violation once.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::confirm::Sightings;
use super::loading::{self, Unit};
use super::losses::FailureStreaks;
use super::unplayed::Unplayed;
use super::{Outcome, Plan, Played, Report, Shard, Shortfall, Sighting, Stage, Tally, Watcher};
use super::{idle, spare_shard, workers};
use crate::config::Config;
use crate::contract::HostId;
use crate::engine::DriverError;
use crate::host::Setup;
use crate::scenario::Scenario;
use crate::trace::End;

/// The shorter timeout that is used on a host after a hang or an overrun. Exceeding it is never a
/// finding.
const REDUCED_DEADLINE_SECONDS: f64 = 1.5;
const REDUCED_SCENARIO_SECONDS: f64 = 8.0;

struct Run<'a> {
    plan: &'a Plan,
    watcher: &'a dyn Watcher,
    losses: Mutex<FailureStreaks>,
    unplayed: Mutex<Unplayed>,
    /// The plan with reduced time limits. It is used for the hosts in `slow_hosts`.
    reduced: Plan,
    slow_hosts: Mutex<BTreeSet<HostId>>,
    tally: Mutex<Tally>,
    sightings: Sightings,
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

    let (losses, unplayed, slow_hosts, tally, sightings) = Default::default();
    let reduced = with_reduced_limits(plan);
    let run = Run { plan, watcher, losses, unplayed, reduced, slow_hosts, tally, sightings };
    let (ended, refused) = loading::while_asking_installed(plan, || run.play_units(&units));
    ended?;
    let more = run.follow_up(&units, refused);
    if !more.is_empty() {
        watcher.planned(units.iter().chain(&more).map(|(_, group)| group.len()).sum());
    }
    run.play_units(&more)?;
    let hosts = plan.hosts.iter().copied().chain(more.iter().map(|(host, _)| *host));
    let plan = &Plan { hosts: Vec::from_iter(BTreeSet::from_iter(hosts)), ..plan.clone() };

    let mut tally = run.tally.lock();
    run.unplayed.lock().add_to(&mut tally, plan);
    let findings = run.sightings.confirm_all(plan, watcher, &tally)?;
    if tally.has_idle_owner() && !plan.interrupt.is_raised() {
        tally.note(idle::note(plan));
    }
    Ok(tally.report(plan, findings))
}

impl Run<'_> {
    fn play_units(&self, units: &[Unit]) -> Result<(), DriverError> {
        for (host, group) in units {
            group.iter().for_each(|scenario| self.tally.lock().expect(scenario, *host));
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
    /// the installed OpenClaw, and either the derived scenarios or, if the newest host gets no
    /// engine, all others on an older host.
    fn follow_up(&self, units: &[Unit], refused: Option<Unit>) -> Vec<Unit> {
        let (losses, first) = (self.losses.lock(), self.plan.hosts[0]);
        let mut more = Vec::from_iter(refused.filter(|(host, _)| !losses.is_refused_on(*host)));
        let lacks_engine = losses.is_refused_on(first) && !self.slow_hosts.lock().contains(&first);
        if lacks_engine && let Some((host, rest)) = loading::fall_back(self.plan, units) {
            let note = format!("{first} gets no engine, so every scenario was played on {host}");
            self.tally.lock().note(note);
            more.extend(rest);
        }
        if !losses.is_refused_on(first) && self.plan.shard.index == 1 {
            let rest = Plan { groups: Vec::new(), shard: Shard::default(), ..self.plan.clone() };
            more.extend(rest.with_derived_scenarios().units());
        }
        more
    }

    async fn play_group(&self, host: HostId, group: &[Scenario]) -> Result<(), DriverError> {
        let (mut open, mut unannounced) = (None::<(Stage, &Plan)>, Vec::new());
        for (position, scenario) in group.iter().enumerate() {
            if let Some(why) = self.losses.lock().reason_to_skip(host, scenario) {
                self.tally.lock().skip(scenario, host, why);
                continue;
            }
            let plan =
                if self.slow_hosts.lock().contains(&host) { &self.reduced } else { self.plan };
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
                    for new in self.record(plan, scenario, played, &group[..position]).await? {
                        match self.sightings.is_urgent(&new) {
                            true => self.sightings.announce(plan, self.watcher, new).await?,
                            false => unannounced.push(new),
                        }
                    }
                }
                Err(DriverError::Internal(why)) => {
                    self.tally.lock().break_off(scenario, host, &why);
                }
                Err(setup) => return Err(setup),
            }
        }
        if let Some((stage, _)) = open {
            if let Some(folder) = stage.host.kept_state() {
                let names = format!("{} on {host}", group[0].name);
                self.tally.lock().note(format!(
                    "The state of {names} and its group is kept in {}",
                    folder.display()
                ));
            }
            let functions = stage.host.functions().await;
            self.tally.lock().add_functions(functions);
            stage.close().await;
        }
        for new in unannounced {
            self.sightings.announce(self.plan, self.watcher, new).await?;
        }
        Ok(())
    }

    /// Counts a played scenario, and returns its sightings that are the first of their kind.
    async fn record(
        &self,
        plan: &Plan,
        scenario: &Scenario,
        mut played: Played,
        earlier: &[Scenario],
    ) -> Result<Vec<Sighting>, DriverError> {
        self.watcher.played(scenario, &played.trace);
        // What happens under a varied option says nothing about the other scenarios.
        let is_usual = !scenario.varies_options();
        if is_usual {
            self.losses.lock().note(&played.trace);
        }
        self.unplayed.lock().note(plan, scenario, &played.trace);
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
            self.tally.lock().skip(scenario, host, why);
        }
        self.tally.lock().add(&played);
        if plan.keeps_traces {
            self.tally.lock().keep_trace(&played).map_err(|cause| {
                DriverError::Setup(format!("cannot keep a trace in the temporary folder: {cause}"))
            })?;
        }
        let is_slow = hung || is_usual && played.trace.end == End::Overran;
        let is_first_hang = is_slow && self.slow_hosts.lock().insert(host) && hung;
        let mut new = Vec::new();
        for sighting in played.sightings {
            let sighting = Sighting { after: earlier.to_vec(), ..sighting };
            match self.sightings.keep(sighting.clone()) {
                true if is_first_hang && sighting.is_costly() => {
                    self.sightings.confirm_hang(plan, self.watcher, sighting).await?;
                }
                true => new.push(sighting),
                false => {}
            }
        }
        Ok(new)
    }
}

fn with_reduced_limits(plan: &Plan) -> Plan {
    let mut config = Config::clone(&plan.setup.config);
    config.limits.deadline_seconds = config.limits.deadline_seconds.min(REDUCED_DEADLINE_SECONDS);
    config.limits.scenario_seconds = config.limits.scenario_seconds.min(REDUCED_SCENARIO_SECONDS);
    let mut reduced = plan.clone();
    reduced.setup.config = Arc::new(config);
    reduced
}
