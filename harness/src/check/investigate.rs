//! Turns a sighting into a finding: reproduces it in a fresh process, shrinks its scenario within
//! a time limit, and looks for its line.

use std::time::{Duration, Instant};

use super::finding::Replay;
use super::locate;
use super::reproduce::{Reproductions, again, play_afresh, replay_plan};
use super::shrink::shrink;
use super::{Finding, Plan, Sighting, Stage};
use crate::config::Level;
use crate::contract::HostId;
use crate::engine::DriverError;
use crate::scenario::Scenario;
use crate::trace::{Answer, Kind};

/// Confirms a sighting, shrinks it to a scenario that `is_legal` accepts, and saves the finding.
pub async fn investigate(
    plan: &Plan,
    sighting: Sighting,
    shrink_for: Duration,
    is_legal: fn(&Scenario) -> bool,
) -> Result<Finding, DriverError> {
    investigate_with(&Reproductions::default(), plan, sighting, shrink_for, is_legal).await
}

pub(super) async fn investigate_with(
    reproductions: &Reproductions,
    plan: &Plan,
    sighting: Sighting,
    shrink_for: Duration,
    is_legal: fn(&Scenario) -> bool,
) -> Result<Finding, DriverError> {
    // Reproducing it would need another gateway, and a real host's result needs no confirmation.
    if plan.setup.real_host.is_some() {
        return Ok(Finding::new(
            &plan.setup,
            &plan.origin,
            Sighting { after: Vec::new(), ..sighting },
            Replay::Showed,
        ));
    }
    let quiet = replay_plan(plan);
    // Under a debugger the user has seen the violation happen, so it counts as confirmed.
    let mut confirmed = plan.setup.inspect.then(|| sighting.clone());
    let (mut replay, mut is_met_today) = (Replay::NotTried, false);
    let mut candidates = Vec::new();
    let work = async {
        if confirmed.is_none() {
            confirmed = reproductions.of(&quiet, &sighting).await?;
            replay = Replay::DidNotShow;
        }
        let is_worth =
            |it: &&mut Sighting| !shrink_for.is_zero() && it.after.is_empty() && !it.is_costly();
        if let Some(best) = confirmed.as_mut().filter(is_worth) {
            *best = smallest(&quiet, best, Instant::now() + shrink_for, is_legal).await?;
        }
        is_met_today = shows_with_bypass(&quiet, confirmed.as_ref().unwrap_or(&sighting)).await?;
        if let Some(best) = &confirmed {
            candidates = locate::candidates(&quiet, best).await;
        }
        Ok::<_, DriverError>(())
    };
    tokio::select! {
        biased;
        () = plan.interrupt.grace_is_over() => {}
        ended = work => ended?,
    }
    let replay = if confirmed.is_some() { Replay::Showed } else { replay };
    let mut finding =
        Finding::new(&plan.setup, &plan.origin, confirmed.unwrap_or(sighting), replay);
    finding.behind_bypass &= !is_met_today;
    finding.candidates = candidates;
    Ok(finding)
}

/// Says whether a violation that was found with the bypass removed also occurs with it in place.
async fn shows_with_bypass(plan: &Plan, sighting: &Sighting) -> Result<bool, DriverError> {
    if !sighting.trace.behind_bypass || sighting.violation.event.is_none() || plan.setup.inspect {
        return Ok(true);
    }
    let mut unmended = plan.clone();
    unmended.setup.feed_bypassed = false;
    let seen =
        play_afresh(&unmended, sighting.trace.host, &sighting.after, &sighting.scenario).await?;
    Ok(seen.iter().any(|it| it.violation.is_same_as(&sighting.violation)))
}

/// Returns the sighting with the smallest scenario found. The candidates first share one process,
/// which is fast. If the result does not reproduce in a fresh process, state left by earlier
/// candidates misled the search, so it is repeated with one process for each candidate.
async fn smallest(
    plan: &Plan,
    sighting: &Sighting,
    until: Instant,
    is_legal: fn(&Scenario) -> bool,
) -> Result<Sighting, DriverError> {
    let mut stage = Stage::open(plan, sighting.trace.host).await?;
    let last_step = sighting.violation.event.map(|index| sighting.trace.events[index].step);
    let shared = shrink(sighting.scenario.clone(), last_step, until, async |candidate| {
        is_legal(candidate) && {
            let played = stage.play(plan, candidate).await;
            played.is_ok_and(|played| played.sightings.iter().any(|it| it.repeats(sighting)))
        }
    });
    let shared = shared.await;
    stage.close().await;
    if let Some(small) = again(plan, sighting, &[], &shared).await? {
        return Ok(small);
    }
    let mut best = sighting.clone();
    let alone = shrink(sighting.scenario.clone(), last_step, until, async |candidate| {
        is_legal(candidate) && {
            let seen = again(plan, sighting, &[], candidate).await.ok().flatten();
            seen.map(|seen| best = seen).is_some()
        }
    });
    alone.await;
    Ok(best)
}

impl Sighting {
    pub(super) fn repeats(&self, first: &Self) -> bool {
        self.violation.is_same_as(&first.violation) && self.violation.level <= first.violation.level
    }

    /// Says whether reproducing the sighting may mean waiting for a whole timeout.
    pub(super) fn is_costly(&self) -> bool {
        match self.violation.event.map(|event| &self.trace.events[event].kind) {
            Some(Kind::Call(call)) => matches!(call.answer, Answer::Stalled(_)),
            _ => self.trace.loaded.refusal.is_some(),
        }
    }

    /// Returns a sort key that puts the best sighting to report first. It prefers, in order: the
    /// most severe level, a shipped host, no injected fault, a scenario from a file, and a short
    /// scenario.
    pub(super) fn rank(&self) -> (Level, HostId, [bool; 2], usize, String) {
        let (trace, scenario) = (&self.trace, &self.scenario);
        let size = trace.script.blocks.len() + trace.script.acts.len();
        let oddities = [scenario.faults().next().is_some(), scenario.source.is_none()];
        (self.violation.level, trace.host, oddities, size, scenario.name.clone())
    }
}
