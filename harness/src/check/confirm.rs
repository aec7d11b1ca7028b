//! Keeps the best sightings of each rule and cause during a run, and turns them into findings.

use std::time::Duration;

use parking_lot::Mutex;

use super::finding::Replay;
use super::groups::cost;
use super::investigate::investigate_with;
use super::reproduce::{Reproductions, replay_plan};
use super::{Finding, Plan, Sighting, Tally, Watcher, workers};
use crate::config::Level;
use crate::engine::DriverError;
use crate::rules;
use crate::scenario::Scenario;

/// How many scenarios are replayed to reproduce a violation before it counts as intermittent.
const WITNESSES: usize = 3;
/// How many findings, the worst first, get their line and the whole time for shrinking. On a large
/// plugin each takes seconds, and the others get their turn when these are fixed or baselined.
const EXAMINED_IN_FULL: usize = 5;
/// Beyond those, a run replays a warning or advice only if its scenario costs no more than this.
const MAX_COST_OF_LESSER_REPLAY: u64 = 30;
const SHRINK_FOR: Duration = Duration::from_secs(4);
const SHRINK_BRIEFLY_FOR: Duration = Duration::from_secs(1);
/// Each set of options needs a process, and the finding must name the one that matters.
const SHRINK_OPTIONS_FOR: Duration = Duration::from_secs(15);
const SHRINK_LONG_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Sightings {
    state: Mutex<State>,
    reproductions: Reproductions,
}

#[derive(Default)]
struct State {
    /// For each rule and cause, the best sightings so far.
    best: Vec<Vec<Sighting>>,
    /// The findings for hangs. A hang is confirmed at once, while the other threads continue.
    hangs: Vec<Finding>,
    worst_announced: Option<Level>,
}

impl Sightings {
    /// Keeps the sighting if it is among the best for its rule and cause. Says whether it is the
    /// first of its level for that rule and cause.
    pub fn keep(&self, sighting: Sighting) -> bool {
        let best = &mut self.state.lock().best;
        match best.iter_mut().find(|lead| lead[0].violation.is_same_as(&sighting.violation)) {
            Some(lead) => {
                let is_worse = sighting.violation.level < lead[0].violation.level;
                lead.push(sighting);
                lead.sort_by_cached_key(Sighting::rank);
                lead.truncate(WITNESSES);
                is_worse
            }
            None => {
                best.push(vec![sighting]);
                true
            }
        }
    }

    /// Says whether a sighting is worse than all that were announced, and so should not wait.
    pub fn is_urgent(&self, sighting: &Sighting) -> bool {
        self.state.lock().worst_announced.is_none_or(|worst| sighting.violation.level < worst)
    }

    /// Tells the watcher of a new error or warning, if its scenario alone shows it again.
    pub async fn announce(
        &self,
        plan: &Plan,
        watcher: &dyn Watcher,
        sighting: Sighting,
    ) -> Result<(), DriverError> {
        let alone = Sighting { after: Vec::new(), ..sighting };
        let is_wanted = watcher.wants_findings_early()
            && alone.violation.level < Level::Advice
            && !alone.is_costly()
            && (self.is_urgent(&alone) || is_worth_replaying(plan, &alone))
            && !plan.setup.inspect
            && !plan.baseline.covers(&Finding::unreplayed(plan, alone.clone()));
        let shown = match plan.setup.real_host {
            _ if !is_wanted => None,
            Some(_) => Some(alone),
            None => self.reproductions.of(&replay_plan(plan), &alone).await?,
        };
        if let Some(shown) = shown {
            let finding = Finding { confirmed: true, ..Finding::unreplayed(plan, shown) };
            watcher.confirmed(&finding);
            let worst = &mut self.state.lock().worst_announced;
            *worst = Some(worst.map_or(finding.level, |it| it.min(finding.level)));
        }
        Ok(())
    }

    pub async fn confirm_hang(
        &self,
        plan: &Plan,
        watcher: &dyn Watcher,
        sighting: Sighting,
    ) -> Result<(), DriverError> {
        let finding = self.confirm(plan, &[sighting], true).await?;
        watcher.confirmed(&finding);
        self.state.lock().hangs.push(finding);
        Ok(())
    }

    /// Returns a finding for each rule and cause. Those that the baseline excuses are not replayed.
    pub fn confirm_all(
        &self,
        plan: &Plan,
        watcher: &dyn Watcher,
        tally: &Tally,
    ) -> Result<Vec<Finding>, DriverError> {
        let State { best: mut leads, hangs: mut findings, .. } =
            std::mem::take(&mut *self.state.lock());
        // A hang that was confirmed on one host may have a more severe level on another.
        let is_settled = |best: &Sighting| {
            findings.iter().any(|it| it.is_of(&best.violation) && it.level <= best.violation.level)
        };
        leads.retain(|lead| !is_settled(&lead[0]));
        leads.sort_by_cached_key(|lead| {
            let violation = &lead[0].violation;
            let position = rules::all().position(|it| it == violation.rule);
            (violation.level, position, violation.cause.clone())
        });

        let unreplayed = |lead: &Vec<Sighting>| Finding::unreplayed(plan, lead[0].clone());
        let excused = excused_by_baseline(plan, tally, leads.iter().map(unreplayed));
        let is_known = |lead: &mut Vec<Sighting>| {
            let violation = &lead[0].violation;
            !violation.is_timed
                && (watcher.knows(violation) || excused.iter().any(|it| it.is_of(violation)))
        };
        findings.extend(leads.extract_if(.., is_known).map(|lead| unreplayed(&lead)));

        let leads = Vec::from_iter(leads.into_iter().enumerate());
        findings.extend(workers::in_parallel(&leads, plan.jobs, async |(position, lead)| {
            let finding = self.confirm(plan, lead, *position < EXAMINED_IN_FULL).await;
            finding.inspect(|finding| watcher.confirmed(finding))
        })?);
        Ok(findings)
    }

    /// Returns a finding for the first sighting that can be reproduced. If none can, returns an
    /// unconfirmed finding for the best sighting.
    async fn confirm(
        &self,
        plan: &Plan,
        sightings: &[Sighting],
        is_in_full: bool,
    ) -> Result<Finding, DriverError> {
        let best = &sightings[0];
        if !is_in_full && !is_worth_replaying(plan, best) {
            return Ok(Finding::new(&plan.setup, &plan.origin, best.clone(), Replay::NotTried));
        }
        let plan = &Plan { finds_lines: plan.finds_lines && is_in_full, ..plan.clone() };
        let (mut replay, mut behind_bypass) = (Replay::NotTried, None);
        let witnesses = if best.is_costly() { 1 } else { WITNESSES };
        for sighting in sightings.iter().take(witnesses).cloned() {
            // By default a scenario from a file is not shrunk: people write short ones, and the
            // finding should point at the line that they wrote.
            let shrink_for = match &sighting.scenario {
                Scenario { shrink: true, .. } => SHRINK_LONG_FOR,
                scenario if scenario.varies_options() => SHRINK_OPTIONS_FOR,
                Scenario { source: Some(_), .. } => Duration::ZERO,
                _ if is_in_full => SHRINK_FOR,
                _ => SHRINK_BRIEFLY_FOR,
            };
            let finding =
                investigate_with(&self.reproductions, plan, sighting, shrink_for, |_| true).await?;
            if finding.confirmed {
                return Ok(finding);
            }
            if finding.was_replayed {
                replay = Replay::DidNotShow;
            }
            behind_bypass.get_or_insert(finding.behind_bypass);
        }
        let finding = Finding::new(&plan.setup, &plan.origin, best.clone(), replay);
        Ok(Finding { behind_bypass: behind_bypass == Some(true), ..finding })
    }
}

/// Says whether to replay a sighting that is not among the worst. A finding counts without a replay,
/// so a costly scenario is replayed only for an error, or if the result can change the finding.
fn is_worth_replaying(plan: &Plan, Sighting { violation, scenario, trace, .. }: &Sighting) -> bool {
    let replay_decides = violation.is_timed
        || trace.behind_bypass
        || scenario.varies_options()
        || rules::control(violation, scenario).is_some();
    replay_decides
        || plan.replays_every_finding
        || violation.level == Level::Error
        || scenario.is_authors()
        || cost(scenario) <= MAX_COST_OF_LESSER_REPLAY
}

/// Returns the findings that the plan's baseline excuses. That depends on the whole run, since a
/// known finding fails it if it has spread.
fn excused_by_baseline(
    plan: &Plan,
    tally: &Tally,
    findings: impl Iterator<Item = Finding>,
) -> Vec<Finding> {
    if plan.baseline.entries().is_empty() {
        return Vec::new();
    }
    let mut report = tally.report(plan, findings.collect());
    plan.baseline.apply(&mut report);
    report.findings.into_iter().filter(|it| it.baselined).collect()
}
