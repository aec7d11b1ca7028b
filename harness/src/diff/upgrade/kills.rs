//! Kills the new build at each write of its first start, and of its first turn.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::kept::{Asset, KeptAssets};
use crate::check::Plan;
use crate::diff::build::Builds;
use crate::engine::DriverError;
use crate::host;
use crate::scenario::{Fault, FaultKind, Scenario, Step};
use crate::trace::End;

/// An engine may migrate its store when it starts, or when it first opens a session. Each part has
/// its name, and its distance from the restart in steps.
const PARTS: [(&str, usize); 2] = [("start", 0), ("turn", 1)];

#[derive(Default)]
pub struct KillResults {
    pub count: usize,
    /// Whether some write was left unchecked for lack of time.
    pub is_cut_short: bool,
    /// The first loss of each kind.
    pub losses: BTreeMap<Asset, String>,
}

/// Plays the session once for each write, until the time is over.
pub fn kill_at_each_write(
    builds: &Builds,
    plan: &Plan,
    (scenario, owed): (&Scenario, &KeptAssets),
    time: Duration,
) -> Result<KillResults, DriverError> {
    let (mut kills, start) = (KillResults::default(), Instant::now());
    let restart = scenario.steps.iter().position(Step::restarts).expect("the session restarts");
    for ((part, distance), share) in PARTS.into_iter().zip([2, 1]) {
        let kill = async |write: &u32| {
            let mut scenario = scenario.clone();
            let fault = Fault { is: FaultKind::Kill, at: Some(*write), ..Fault::default() };
            scenario.steps.insert(restart + distance, Step::Fault(fault));
            let mut host = host::open(&plan.setup, plan.hosts[0]).await?;
            let trace = host.play(&scenario).await?;
            host.close().await;
            Ok(trace.strikes().next().map(|(_, strike)| {
                if matches!(trace.end, End::Overran | End::Incomplete(_)) {
                    return None;
                }
                let mut losses = owed.lost_in(&trace, &plan.setup.config.intent);
                let place = format!("after {strike}, write {write} of the first {part}");
                losses.values_mut().for_each(|loss| *loss = format!("{place}, {loss}"));
                Some(losses)
            }))
        };
        for first in (1..).step_by(plan.jobs) {
            let writes = Vec::from_iter((first..).take(plan.jobs));
            let results = builds.in_parallel(&writes, kill)?;
            let struck = Vec::from_iter(results.into_iter().flatten().flatten());
            let has_more = struck.len() == writes.len();
            // A session that broke off for another reason says nothing about its kill.
            kills.is_cut_short |= struck.contains(&None);
            let judged = Vec::from_iter(struck.into_iter().flatten());
            kills.count += judged.len();
            for (asset, loss) in judged.into_iter().flatten() {
                kills.losses.entry(asset).or_insert(loss);
            }
            let is_late = start.elapsed() >= time / share;
            kills.is_cut_short |= has_more && is_late;
            if !has_more || is_late {
                break;
            }
        }
    }
    Ok(kills)
}
