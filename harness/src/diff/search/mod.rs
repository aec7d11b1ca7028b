//! Aims the fuzzer at what the sessions left open: changed code that never ran, and a change of the
//! code that made no difference to any of them.

mod focus;

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;

use self::focus::{Focus, Visits};
use super::behaviour::{Comparison, Pair};
use super::build::{Builds, hits};
use super::code::{ChangedTokenId, Hits, Watch};
use super::session::Session;
use crate::engine::{Coverage, DriverError, Probes};
use crate::fuzz::{Campaign, Case, Kind, Player, Random, Search, Work};
use crate::scenario::Scenario;
use crate::trace::{End, Trace};

/// The search follows only this many of a case's comparisons: those nearest to the code it seeks.
const MAX_OPERANDS: usize = 48;
/// The cases near the edits get this many times the work of the fuzzer's own.
const FOCUS_SHARE: u64 = 2;

pub struct Goal {
    pub unreached: Vec<ChangedTokenId>,
    /// Whether to look for a legal session in which the builds differ.
    pub wants_difference: bool,
}

/// What the jobs share.
struct Progress {
    /// The counters that no case has hit yet.
    aims: BTreeSet<u32>,
    wants_difference: bool,
    focus: Focus,
    found: Vec<Session>,
}

struct Job<'a> {
    builds: &'a Builds,
    /// The new build's probes, which are in all of its code.
    watch: &'a Watch,
    progress: &'a Mutex<Progress>,
    search: Search,
    random: Random,
    comparison: Comparison,
    old: Player,
    new: Player,
}

impl Goal {
    /// A change that no session shows is the easiest to overlook, so it gets the longer search.
    pub fn default_time(&self) -> Duration {
        Duration::from_secs(if self.wants_difference { 60 } else { 20 })
    }

    pub fn is_met(&self) -> bool {
        self.unreached.is_empty() && !self.wants_difference
    }
}

/// Returns a session for each part of the goal that a case has met. It starts from those of the
/// `played` sessions that came near the edits.
pub fn search(
    builds: &Builds,
    Goal { unreached, wants_difference }: Goal,
    played: &[Pair],
    time: Duration,
) -> Result<Vec<Session>, DriverError> {
    let watch = &Watch::new(&builds.code, Probes::default());
    let mut plan = builds.new.plan.clone();
    plan.setup.probes = Some(watch.probes.clone());
    let mut space = Campaign::new(plan.clone(), 0).space();
    space.kinds.retain(|kind| *kind == Kind::Lifecycle || !unreached.is_empty());

    let mut focus = Focus::default();
    for Pair { session, hits, .. } in played {
        let case = Case::new(session.host, session.scenario().clone());
        if space.holds(&case) {
            focus.add(&case, hits.iter().filter_map(|it| watch.nearby.get(it)), false);
        }
    }
    let aims = unreached.iter().filter_map(|spot| watch.counter(*spot)).collect();
    let progress = Mutex::new(Progress { aims, wants_difference, focus, found: Vec::new() });
    builds.in_parallel(&Vec::from_iter(0..plan.jobs), async |number| {
        let job = Job {
            builds,
            watch,
            progress: &progress,
            search: Search::new(space.clone(), Random::new(format!("diff {number}"))),
            random: Random::new(format!("focus {number}")),
            comparison: Comparison::default(),
            old: Player::new(&builds.old.plan),
            new: Player::new(&plan),
        };
        tokio::time::timeout(time, job.run()).await.unwrap_or(Ok(()))
    })?;
    Ok(progress.into_inner().found)
}

impl Job<'_> {
    async fn run(mut self) -> Result<(), DriverError> {
        let (mut focused_work, mut other_work) = (0, 0);
        while !self.progress.lock().is_done() {
            let focused = (focused_work <= other_work * FOCUS_SHARE)
                .then(|| self.progress.lock().focus.next_case(&mut self.search, &mut self.random));
            match focused.flatten() {
                Some(case) => focused_work += self.play(case).await?.calls,
                None => {
                    let case = self.search.next_case(None);
                    other_work += self.play(case).await?.calls;
                }
            }
        }
        self.new.close().await;
        self.old.close().await;
        Ok(())
    }

    async fn play(&mut self, case: Case) -> Result<Work, DriverError> {
        let play = self.new.record(&case).await?;
        let trace = &play.played;
        let coverage = play.coverage.filter(|_| trace.end != End::EngineLost);
        let hits = coverage.as_ref().map(hits);
        let seed = self.builds.new.is_repeatable().then_some(trace.script.seed);
        let seeded = Case::new(case.host, Scenario { seed, ..case.scenario.clone() });
        let (shows_difference, old_visits) = match self.may_differ(&case, hits.as_ref()) {
            true => self.compare(&seeded, trace).await?,
            false => Default::default(),
        };

        let visits = coverage.as_ref().map(|it| Visits::of(self.watch, it));
        let mut progress = self.progress.lock();
        progress.focus.add_play(&case, old_visits.as_ref(), visits.as_ref());
        progress.keep_if_useful(seeded, &hits.unwrap_or_default(), shows_difference);
        let coverage = coverage.map(|it| progress.with_nearest_operands(it, self.watch));
        drop(progress);

        self.search.learn(&case, trace, coverage.as_ref());
        Ok(Work::of(trace, coverage.as_ref()))
    }

    /// Says whether a case is worth playing on the old build too. A service may run the edited
    /// code where no probe sees it.
    fn may_differ(&self, case: &Case, hits: Option<&Hits>) -> bool {
        let is_near_edit = hits.is_none_or(|it| self.watch.may_be_affected(it));
        self.progress.lock().wants_difference
            && case.kind() == Kind::Lifecycle
            && (is_near_edit || self.search.space().has_services)
    }

    /// Says whether the old build plays a case unlike the new one did, and which branches it takes.
    /// Earlier cases shared their processes, so a difference must also show in fresh ones.
    async fn compare(
        &mut self,
        case: &Case,
        new: &Trace,
    ) -> Result<(bool, Option<Visits>), DriverError> {
        let (builds, old) = (self.builds, self.old.record(case).await?);
        let visits = old.coverage.map(|it| Visits::of(&builds.old.watch, &it));
        if !self.comparison.differ(&builds.old.outline(&old.played), &builds.new.outline(new)) {
            return Ok((false, visits));
        }
        let session = Session::new(case.host, case.named());
        let (old, new) = builds.play(&session).await?;
        if self.comparison.differ(&old.outline, &new.outline) {
            let again = builds.new.play(&session).await?;
            self.comparison.ignore_differences_between(&new.outline, &again.outline);
        }
        Ok((self.comparison.differ(&old.outline, &new.outline), visits))
    }
}

impl Progress {
    fn is_done(&self) -> bool {
        self.aims.is_empty() && !self.wants_difference
    }

    /// Keeps a case that meets a part of the goal, and removes that part.
    fn keep_if_useful(&mut self, case: Case, hits: &Hits, shows_difference: bool) {
        let reached = self.aims.extract_if(.., |aim| hits.contains(aim)).count();
        self.wants_difference &= !shows_difference;
        if reached > 0 || shows_difference {
            let name = format!("search/{}", self.found.len() + 1);
            self.found.push(Session::new(case.host, Scenario { name, ..case.scenario }));
        }
    }

    fn with_nearest_operands(&self, mut coverage: Coverage, watch: &Watch) -> Coverage {
        coverage.operands.sort_by_key(|pair| self.distance(pair.site, watch));
        coverage.operands.truncate(MAX_OPERANDS);
        coverage
    }

    /// Returns how far a probe is from the next aim or, once none is left, from an edited function.
    /// Probes are numbered in the order of the text, so the conditions that guard a branch have the
    /// numbers just below its own.
    fn distance(&self, probe: u32, watch: &Watch) -> u32 {
        let next = match self.aims.is_empty() {
            true => watch.nearby.range(probe..).next().map(|(counter, _)| counter),
            false => self.aims.range(probe..).next(),
        };
        next.map_or(u32::MAX, |counter| counter - probe)
    }
}
