//! Reduces the many cases that break a rule to one confirmed, shrunk and saved finding per cause.

use std::time::Duration;

use super::settings::{Listener, TICK};
use super::shared::SharedState;
use super::suspects::{Suspects, key};
use crate::check;
use crate::config::Level;
use crate::engine::DriverError;
use crate::fuzz::is_legal;

const SHRINK_FOR: Duration = Duration::from_secs(30);
const SHRINK_ADVICE_FOR: Duration = Duration::from_secs(2);
/// The total time for shrinking the findings that are still waiting when the search ends.
const SHRINK_THE_REST_FOR: Duration = Duration::from_secs(30);

/// Triages suspects, worst first, until the search is over and none is left.
pub async fn run(shared: &SharedState<'_>, listener: &dyn Listener) -> Result<(), DriverError> {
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
        let (key, level) = (key(&suspect.sighting), suspect.sighting.violation.level);
        let mut limit = if level == Level::Advice { SHRINK_ADVICE_FOR } else { SHRINK_FOR };
        if is_finishing {
            limit = limit.min(SHRINK_THE_REST_FOR / waiting as u32);
        }
        match check::investigate(plan, suspect.sighting, limit, is_legal).await {
            Ok(finding) => {
                if finding.is_established() {
                    listener.found(&finding, suspect.seen_after);
                }
                let fails = finding.is_established() && finding.level <= plan.fail_on;
                if campaign.fail_fast && fails && !campaign.baseline.covers(&finding) {
                    shared.stop_search();
                }
                let stands = finding.is_established() || !suspect.cut_short;
                shared.with_suspects(|suspects| suspects.settle(&key, stands.then_some(finding)));
            }
            Err(error) => shared.break_off(error),
        }
    }
}
