//! A whole run: every scenario on every host, then each kind of breach confirmed once.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use super::losses::Losses;
use super::{Finding, Outcome, Plan, Played, Report, Sighting, Stage, Tally, Watcher};
use super::{investigate, workers};
use crate::config::Config;
use crate::contract::HostId;
use crate::engine::DriverError;
use crate::scenario::Scenario;
use crate::trace::End;

/// The deadline once a hang or an overrun has been seen. Missing this one is never a finding.
const HASTY_SECONDS: f64 = 1.5;
const HASTY_SCENARIO_SECONDS: f64 = 8.0;
const SHRINK_FOR: Duration = Duration::from_secs(10);
/// How many scenarios may fail to show a breach again before it counts as unconfirmed.
const WITNESSES: usize = 3;

struct Run<'a> {
    plan: &'a Plan,
    watcher: &'a dyn Watcher,
    losses: Mutex<Losses>,
    hasty: OnceLock<Plan>,
    tally: Mutex<Tally>,
    /// For each rule and cause, the best sightings so far.
    leads: Mutex<Vec<Vec<Sighting>>>,
    /// A hang is confirmed at once, while the other threads go on.
    hangs: Mutex<Vec<Finding>>,
}

pub fn run(plan: &Plan, watcher: &dyn Watcher) -> Result<Report, DriverError> {
    let units = plan.units();
    watcher.planned(units.iter().map(|(_, group)| group.len()).sum());

    let (losses, hasty, leads, hangs) = Default::default();
    let run = Run { plan, watcher, losses, hasty, tally: Mutex::new(Tally::new()), leads, hangs };
    workers::in_parallel(&units, plan.jobs, async |(host, group)| {
        tokio::select! {
            biased;
            () = plan.interrupt.raised() => Ok(()),
            ended = run.play_group(*host, group) => ended,
        }
    })?;

    let mut findings = std::mem::take(&mut *lock(&run.hangs));
    let mut leads = std::mem::take(&mut *lock(&run.leads));
    leads.retain(|lead| !findings.iter().any(|finding| finding.is_of(&lead[0].violation)));
    findings
        .extend(workers::in_parallel(&leads, plan.jobs, async |lead| confirm(plan, lead).await)?);
    Ok(lock(&run.tally).report(plan, findings))
}

impl Run<'_> {
    async fn play_group(&self, host: HostId, group: &[Scenario]) -> Result<(), DriverError> {
        let mut open: Option<(Stage, &Plan)> = None;
        for (position, scenario) in group.iter().enumerate() {
            if let Some(why) = lock(&self.losses).reason_to_skip(host, scenario) {
                lock(&self.tally).skip(scenario, host, Outcome::NotExercised(why));
                continue;
            }
            let plan = self.hasty.get().unwrap_or(self.plan);
            let mut stage = match open.take() {
                Some((stage, opened_with)) if std::ptr::eq(opened_with, plan) => stage,
                _ => Stage::open(plan, host).await?,
            };
            match stage.play(plan, scenario).await {
                Ok(played) => {
                    open = Some((stage, plan));
                    self.record(plan, scenario, played, &group[..position]).await?;
                }
                Err(DriverError::Internal(why)) => {
                    lock(&self.tally).skip(scenario, host, Outcome::Incomplete(why));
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
            stage.close().await;
        }
        Ok(())
    }

    async fn record(
        &self,
        plan: &Plan,
        scenario: &Scenario,
        played: Played,
        earlier: &[Scenario],
    ) -> Result<(), DriverError> {
        self.watcher.played(scenario, &played.trace);
        lock(&self.losses).note(&played.trace);
        let hung = played.hung(plan);
        if hung && !std::ptr::eq(plan, self.plan) {
            let why = format!(
                "after an earlier hang or overrun, it did not answer within {HASTY_SECONDS} s"
            );
            lock(&self.tally).skip(scenario, played.trace.host, Outcome::NotExercised(why));
            return Ok(());
        }
        lock(&self.tally).add(&played);
        let is_slow = hung || played.trace.end == End::Overran;
        let is_first_hang = is_slow && self.hasty.set(hasty(plan)).is_ok() && hung;
        for sighting in played.sightings {
            let sighting = Sighting { after: earlier.to_vec(), ..sighting };
            self.keep(sighting.clone());
            if is_first_hang && sighting.is_costly() {
                let finding = confirm(plan, &[sighting]).await?;
                lock(&self.hangs).push(finding);
            }
        }
        Ok(())
    }

    fn keep(&self, sighting: Sighting) {
        let mut leads = lock(&self.leads);
        match leads.iter_mut().find(|lead| lead[0].violation.is_same_as(&sighting.violation)) {
            Some(lead) => {
                lead.push(sighting);
                lead.sort_by_cached_key(Sighting::rank);
                lead.truncate(WITNESSES);
            }
            None => leads.push(vec![sighting]),
        }
    }
}

/// The first of the sightings that shows again, else the best of them as unconfirmed.
async fn confirm(plan: &Plan, sightings: &[Sighting]) -> Result<Finding, DriverError> {
    for sighting in sightings.iter().take(if sightings[0].is_costly() { 1 } else { WITNESSES }) {
        // People write short scenarios, and the finding points at their line.
        let shrink_for =
            if sighting.scenario.source.is_some() { Duration::ZERO } else { SHRINK_FOR };
        let finding = investigate(plan, sighting.clone(), shrink_for, |_| true).await?;
        if finding.confirmed {
            return Ok(finding);
        }
    }
    Ok(Finding::new(plan, sightings[0].clone(), false))
}

fn hasty(plan: &Plan) -> Plan {
    let mut config = Config::clone(&plan.setup.config);
    config.limits.deadline_seconds = config.limits.deadline_seconds.min(HASTY_SECONDS);
    config.limits.scenario_seconds = config.limits.scenario_seconds.min(HASTY_SCENARIO_SECONDS);
    let mut hasty = plan.clone();
    hasty.setup.config = Arc::new(config);
    hasty
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
