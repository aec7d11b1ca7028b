//! Aims the fuzzer at what the sessions left open: changed code that never ran, and a change of the
//! code that made no difference to any of them.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;

use super::behaviour::differ;
use super::build::{Builds, hits};
use super::code::{ChangedTokenId, Watch};
use super::session::Session;
use crate::check::Plan;
use crate::engine::{Coverage, DriverError, Probes};
use crate::fuzz::{Campaign, Case, Kind, Player, Random, Search};
use crate::scenario::Scenario;
use crate::trace::{End, Trace};

/// The search follows only this many of a case's comparisons: those nearest to the code it seeks.
const MAX_OPERANDS: usize = 48;

pub struct Goal {
    pub unreached: Vec<ChangedTokenId>,
    /// Whether to look for a legal session in which the builds differ.
    pub wants_difference: bool,
}

struct Progress {
    /// The counters that no case has hit yet.
    aims: BTreeSet<u32>,
    wants_difference: bool,
    found: Vec<Session>,
}

impl Goal {
    pub fn is_met(&self) -> bool {
        self.unreached.is_empty() && !self.wants_difference
    }
}

/// Returns a session for each part of the goal that a case has met.
pub fn search(builds: &Builds, goal: Goal, time: Duration) -> Result<Vec<Session>, DriverError> {
    let Goal { unreached, wants_difference } = goal;
    let watch = Watch::new(&builds.code, Probes::default());
    let aims = unreached.iter().filter_map(|spot| watch.counter(*spot)).collect();
    let progress = Mutex::new(Progress { aims, wants_difference, found: Vec::new() });
    let mut plan = builds.new.plan.clone();
    plan.setup.probes = Some(watch.probes);
    builds.in_parallel(&Vec::from_iter(0..plan.jobs), async |job| {
        let job = run_job(builds, &plan, *job, &progress);
        tokio::time::timeout(time, job).await.unwrap_or(Ok(()))
    })?;
    Ok(progress.into_inner().found)
}

/// `plan` is the new build's, with probes in all of its code.
async fn run_job(
    builds: &Builds,
    plan: &Plan,
    job: usize,
    progress: &Mutex<Progress>,
) -> Result<(), DriverError> {
    let space = Campaign::new(plan.clone(), 0).space();
    let mut search = Search::new(space, Random::new(format!("diff {job}")));
    let (mut new, mut old) = (Player::new(plan), Player::new(&builds.old.plan));
    let mut nearest = None::<(Vec<u32>, Case)>;
    while !progress.lock().is_done() {
        let case = search.next_case(nearest.as_ref().map(|(_, case)| case));
        let play = new.play(&case).await?;
        let trace = &play.played.trace;
        let seed = plan.setup.is_repeatable().then_some(trace.script.seed);
        let seeded = Case::new(case.host, Scenario { seed, ..case.scenario.clone() });
        let is_compared = progress.lock().wants_difference && case.kind() == Kind::Lifecycle;
        let shows_difference = is_compared && differs(builds, &mut old, &seeded, trace).await?;
        let coverage = play.coverage.filter(|_| trace.end != End::EngineLost);

        let mut progress = progress.lock();
        progress.wants_difference &= !shows_difference;
        if coverage.as_ref().is_some_and(|it| progress.note(it)) || shows_difference {
            let name = format!("search/{}", progress.found.len() + 1);
            progress.found.push(Session::new(case.host, Scenario { name, ..seeded.scenario }));
            nearest = None;
        }
        let Some(mut coverage) = coverage else { continue };
        let gaps = progress.gaps(&coverage);
        let is_nearer = |best: &[u32]| gaps.iter().zip(best).any(|(a, b)| a < b);
        if !gaps.is_empty() && nearest.as_ref().is_none_or(|(best, _)| is_nearer(best)) {
            nearest = Some((gaps, case.clone()));
        }
        coverage.operands.sort_by_key(|pair| progress.distance(pair.site));
        coverage.operands.truncate(MAX_OPERANDS);
        search.learn(&case, trace, Some(&coverage));
    }
    new.close().await;
    old.close().await;
    Ok(())
}

/// Says whether the old build plays a case unlike the new one did. Earlier cases shared their
/// processes, so a difference must also show in fresh ones.
async fn differs(
    builds: &Builds,
    old: &mut Player,
    case: &Case,
    new_trace: &Trace,
) -> Result<bool, DriverError> {
    let old_trace = old.play(case).await?.played.trace;
    if !differ(&builds.old.outline(&old_trace), &builds.new.outline(new_trace)) {
        return Ok(false);
    }
    let (old, new) = builds.play(&Session::new(case.host, case.named())).await?;
    Ok(differ(&old.outline, &new.outline))
}

// Probes are numbered in the order of the text, so the conditions that guard a branch have the
// numbers just below its own.
impl Progress {
    fn is_done(&self) -> bool {
        self.aims.is_empty() && !self.wants_difference
    }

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
