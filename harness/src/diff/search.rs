//! Aims the fuzzer at the changed code that no session has run.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;

use super::build::{Builds, hits};
use super::code::{ChangedTokenId, Watch};
use super::session::Session;
use crate::check::Plan;
use crate::engine::{Coverage, DriverError, Probes};
use crate::fuzz::{Campaign, Case, Player, Random, Search};
use crate::scenario::Scenario;
use crate::trace::End;

/// The search follows only this many of a case's comparisons: those nearest to the code it seeks.
const MAX_OPERANDS: usize = 48;

/// The counters that no case has hit yet, and the cases that hit the others.
#[derive(Default)]
struct Progress {
    aims: BTreeSet<u32>,
    found: Vec<Session>,
}

/// Returns a session for each part of the unreached code that a case has run.
pub fn search(
    builds: &Builds,
    unreached: &[ChangedTokenId],
    time: Duration,
) -> Result<Vec<Session>, DriverError> {
    let watch = Watch::new(&builds.code, Probes::default());
    let aims = unreached.iter().filter_map(|spot| watch.counter(*spot)).collect();
    let progress = Mutex::new(Progress { aims, found: Vec::new() });
    let mut plan = builds.new.plan.clone();
    plan.setup.probes = Some(watch.probes);
    builds.in_parallel(&Vec::from_iter(0..plan.jobs), async |job| {
        tokio::time::timeout(time, run_job(&plan, *job, &progress)).await.unwrap_or(Ok(()))
    })?;
    Ok(progress.into_inner().found)
}

async fn run_job(plan: &Plan, job: usize, progress: &Mutex<Progress>) -> Result<(), DriverError> {
    let space = Campaign::new(plan.clone(), 0).space();
    let mut search = Search::new(space, Random::new(format!("diff {job}")));
    let (mut player, mut nearest) = (Player::new(plan), None::<(Vec<u32>, Case)>);
    while !progress.lock().aims.is_empty() {
        let case = search.next_case(nearest.as_ref().map(|(_, case)| case));
        let play = player.play(&case).await?;
        let trace = &play.played.trace;
        let Some(mut coverage) = play.coverage.filter(|_| trace.end != End::EngineLost) else {
            continue;
        };
        let mut progress = progress.lock();
        if progress.note(&coverage) {
            let name = format!("search/{}", progress.found.len() + 1);
            let seed = plan.setup.is_repeatable().then_some(trace.script.seed);
            let scenario = Scenario { name, seed, ..case.scenario.clone() };
            progress.found.push(Session::new(case.host, scenario));
            nearest = None;
        }
        let gaps = progress.gaps(&coverage);
        if nearest.as_ref().is_none_or(|(best, _)| gaps.iter().zip(best).any(|(a, b)| a < b)) {
            nearest = Some((gaps, case.clone()));
        }
        coverage.operands.sort_by_key(|pair| progress.distance(pair.site));
        coverage.operands.truncate(MAX_OPERANDS);
        search.learn(&case, trace, Some(&coverage));
    }
    player.close().await;
    Ok(())
}

// Probes are numbered in the order of the text, so the conditions that guard a branch have the
// numbers just below its own.
impl Progress {
    /// Removes the aims that a case has hit, and says whether it hit any.
    fn note(&mut self, coverage: &Coverage) -> bool {
        let hits = hits(coverage);
        self.aims.extract_if(.., |aim| hits.contains(aim)).count() > 0
    }

    /// Returns how far a probe is from the next aim.
    fn distance(&self, probe: u32) -> u32 {
        self.aims.range(probe..).next().map_or(u32::MAX, |aim| aim - probe)
    }

    /// Returns how near a case came to each aim.
    fn gaps(&self, coverage: &Coverage) -> Vec<u32> {
        let hits = hits(coverage);
        let gap = |aim: &u32| hits.range(..*aim).next_back().map_or(u32::MAX, |hit| aim - hit);
        self.aims.iter().map(gap).collect()
    }
}
