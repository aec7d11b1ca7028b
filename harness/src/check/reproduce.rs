//! Plays a sighting's scenario again in a fresh process, to see whether the violation repeats.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::{Plan, Sighting, Stage};
use crate::contract::HostId;
use crate::engine::DriverError;
use crate::rules;
use crate::scenario::Scenario;

/// What each scenario showed when it was played alone, by its host and name. One play then confirms
/// all of its violations.
#[derive(Default)]
pub(super) struct Reproductions(Mutex<HashMap<(HostId, String), Vec<Sighting>>>);

impl Reproductions {
    /// Returns the sighting as a fresh process shows it: alone if it can, and else after the
    /// scenarios that came before it.
    pub async fn of(
        &self,
        plan: &Plan,
        sighting: &Sighting,
    ) -> Result<Option<Sighting>, DriverError> {
        let host = sighting.trace.host;
        if let Some(control) = rules::control(&sighting.violation, &sighting.scenario) {
            let seen = play_afresh(plan, host, &[], &control).await?;
            let same = seen.into_iter().find(|it| it.violation.cause == sighting.violation.cause);
            if same.is_some() {
                return Ok(same);
            }
        }
        let key = (host, sighting.scenario.name.clone());
        if !self.0.lock().contains_key(&key) {
            let seen = play_afresh(plan, host, &[], &sighting.scenario).await?;
            self.0.lock().entry(key.clone()).or_insert(seen);
        }
        let alone = self.0.lock()[&key].iter().find(|it| it.repeats(sighting)).cloned();
        if alone.is_some() || sighting.after.is_empty() {
            return Ok(alone);
        }
        again(plan, sighting, &sighting.after, &sighting.scenario).await
    }
}

/// Returns the plan with which findings are played again: it has every rule, and no observer.
pub(super) fn replay_plan(plan: &Plan) -> Plan {
    Plan { setup: plan.setup.unobserved(), rules: rules::all().collect(), ..plan.clone() }
}

/// Plays `after` and then `scenario`, and returns the sighting's violation if that shows it.
pub(super) async fn again(
    plan: &Plan,
    sighting: &Sighting,
    after: &[Scenario],
    scenario: &Scenario,
) -> Result<Option<Sighting>, DriverError> {
    let seen = play_afresh(plan, sighting.trace.host, after, scenario).await?;
    let same = seen.into_iter().find(|it| it.repeats(sighting));
    Ok(same.map(|same| Sighting { after: after.to_vec(), ..same }))
}

pub(super) async fn play_afresh(
    plan: &Plan,
    host: HostId,
    after: &[Scenario],
    scenario: &Scenario,
) -> Result<Vec<Sighting>, DriverError> {
    let mut stage = Stage::open(plan, host).await?;
    for earlier in after {
        stage.play(plan, earlier).await?;
    }
    let played = stage.play(plan, scenario).await?;
    stage.close().await;
    Ok(played.sightings)
}
