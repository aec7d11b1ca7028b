//! Reduces the many cases that break a rule to one confirmed, shrunk and saved finding per cause.

use std::time::Duration;

use super::settings::{Listener, TICK};
use super::shared::{MIN_TRIAGE_TIME, SharedState};
use super::suspects::{Suspects, key};
use crate::check::{self, Finding, Interrupt, Plan};
use crate::config::Level;
use crate::engine::DriverError;
use crate::fuzz::is_legal;

const SHRINK_FOR: Duration = Duration::from_secs(30);
const SHRINK_ADVICE_FOR: Duration = Duration::from_secs(2);
/// The total time for shrinking the findings that are still waiting when the search ends.
const SHRINK_THE_REST_FOR: Duration = Duration::from_secs(30);
/// Shrinking takes a core from the search, so one finding gets at most the campaign's time divided
/// by this.
const SHRINKS_IN_A_CAMPAIGN: u32 = 20;

/// Triages suspects, worst first, until the search is over and none is left.
pub async fn run(shared: &SharedState<'_>, listener: &dyn Listener) -> Result<(), DriverError> {
    let plan = &shared.campaign.plan;
    let in_time = Plan { interrupt: Interrupt::default(), ..plan.clone() };
    let stop_in_time = async {
        match tokio::time::timeout(shared.time_left_for_triage(), plan.interrupt.raised()).await {
            Ok(()) => in_time.interrupt.raise(),
            Err(_) => in_time.interrupt.cancel(),
        }
        std::future::pending().await
    };
    tokio::select! {
        ended = triage(shared, listener, &in_time) => ended,
        never = stop_in_time => never,
    }
}

/// `in_time` is the campaign's plan, with an interrupt that is also raised when the time is over.
async fn triage(
    shared: &SharedState<'_>,
    listener: &dyn Listener,
    in_time: &Plan,
) -> Result<(), DriverError> {
    let (campaign, plan) = (shared.campaign, &shared.campaign.plan);
    loop {
        let is_finishing = shared.status().is_finishing;
        let Some((suspect, waiting)) = shared.with_suspects(Suspects::next) else {
            if is_finishing {
                return Ok(());
            }
            tokio::time::sleep(TICK).await;
            continue;
        };
        let (key, violation) = (key(&suspect.sighting), &suspect.sighting.violation);
        let seen = Finding::unreplayed(plan, suspect.sighting.clone());
        if !violation.is_timed && plan.baseline.covers(&seen) {
            shared.with_suspects(|suspects| suspects.settle(&key, Some(seen)));
            continue;
        }
        let usual = if violation.level == Level::Advice { SHRINK_ADVICE_FOR } else { SHRINK_FOR };
        let left = if is_finishing { SHRINK_THE_REST_FOR } else { Duration::MAX };
        // Half of each suspect's share of the time is left for confirming it and finding its line.
        let share = left.min(shared.time_left_for_triage() / 2) / waiting as u32;
        let limit =
            usual.min(share).min(campaign.time.max(MIN_TRIAGE_TIME) / SHRINKS_IN_A_CAMPAIGN);
        // A finding that depends on timing counts only if it is confirmed, however late that is.
        let plan = if violation.is_timed { plan } else { in_time };
        match check::investigate(plan, suspect.sighting, limit, is_legal).await {
            Ok(finding) => {
                if finding.is_established() {
                    listener.found(&finding, suspect.seen_after);
                }
                let fails = finding.is_established() && finding.level <= plan.fail_on;
                if campaign.fail_fast && fails && !plan.baseline.covers(&finding) {
                    shared.stop_search();
                }
                let stands = finding.is_established() || !suspect.cut_short;
                shared.with_suspects(|suspects| suspects.settle(&key, stands.then_some(finding)));
            }
            Err(error) => shared.break_off(error),
        }
    }
}
