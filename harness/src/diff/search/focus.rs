//! The cases that came nearest to showing the edits, and variations of them.
//!
//! An edit that makes no difference to most sessions needs a rare state, and a rare branch beside
//! the edit is a sign of one. So the cases that took the rarest such branch are varied first, as in
//! FairFuzz (Lemieux and Sen, 2018). A better sign is that the two builds took different branches.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::diff::code::{NearbyBranch, Watch};
use crate::engine::Coverage;
use crate::fuzz::{Case, Random, Search, WorkEstimate, resize_text};
use crate::scenario::{Compact, Probe, Step, Turn};

const CASES_PER_BRANCH: usize = 8;
/// The cases in which the builds took different branches are varied this many times as often.
const DIVERGENCE_WEIGHT: u32 = 4;
/// A case of up to this estimated cost is not worth shortening.
const CHEAP: u64 = 15;
const WINDOWS: std::ops::Range<usize> = 8_000..20_000;
const MAX_TRIES: usize = 20;

/// How often a play took each of its build's branches near the edits.
pub struct Visits(BTreeMap<NearbyBranch, u32>);

/// For each branch, the cases that took it. Those in which the builds diverged are kept apart.
#[derive(Default)]
pub struct Focus(BTreeMap<(NearbyBranch, bool), Takers>);

#[derive(Default)]
struct Takers {
    /// The cheapest cases, with their costs.
    cases: Vec<(u64, Arc<Case>)>,
    /// How often a case has taken the branch, or has been made in order to take it.
    attention: u32,
}

impl Visits {
    pub fn of(watch: &Watch, coverage: &Coverage) -> Self {
        let mut visits = BTreeMap::from_iter(watch.nearby.values().map(|it| (it.clone(), 0)));
        for (counter, count) in &coverage.hits {
            let branch = watch.nearby.get(counter).and_then(|it| visits.get_mut(it));
            branch.into_iter().for_each(|visits| *visits += u32::from(*count));
        }
        Self(visits)
    }

    pub fn taken(&self) -> impl Iterator<Item = &NearbyBranch> {
        self.0.iter().filter(|(_, count)| **count > 0).map(|(branch, _)| branch)
    }

    /// Says whether a branch that both builds have was taken more often by one.
    pub fn diverge_from(&self, other: &Self) -> bool {
        self.0.iter().any(|(branch, count)| other.0.get(branch).is_some_and(|it| it != count))
    }
}

impl Focus {
    pub fn add<'a>(
        &mut self,
        case: &Case,
        taken: impl IntoIterator<Item = &'a NearbyBranch>,
        has_diverged: bool,
    ) {
        let (cost, case) = (cost_of(case), Arc::new(case.clone()));
        for branch in taken {
            let Takers { cases, attention } =
                self.0.entry((branch.clone(), has_diverged)).or_default();
            *attention += 1;
            cases.insert(cases.partition_point(|(other, _)| *other < cost), (cost, case.clone()));
            cases.truncate(CASES_PER_BRANCH);
        }
    }

    /// Returns a variation of a case that took the branch with the least attention.
    pub fn next_case(&mut self, search: &mut Search, random: &mut Random) -> Option<Case> {
        let (_, takers) = self.0.iter_mut().min_by_key(|((_, has_diverged), takers)| {
            takers.attention * if *has_diverged { 1 } else { DIVERGENCE_WEIGHT }
        })?;
        takers.attention += 1;
        // Two draws favour the cheap cases at the front.
        let reach = random.below(takers.cases.len()) + 1;
        let (cost, parent) = &takers.cases[random.below(reach)];
        (0..MAX_TRIES).find_map(|_| {
            let case = vary(parent, search, random);
            // A variation that is much costlier than its parent is seldom played.
            let is_affordable = random.below(cost_of(&case) as usize) < (cost + CHEAP) as usize;
            (is_affordable && case != **parent && search.space().holds(&case)).then_some(case)
        })
    }
}

fn vary(parent: &Case, search: &mut Search, random: &mut Random) -> Case {
    let mut case = parent.clone();
    // A shorter case that still takes the branch makes all the later variations cheaper.
    if cost_of(parent) > CHEAP && random.percent(60) {
        drop_some(&mut case.scenario.steps, random);
    } else if random.percent(70) {
        case = search.mutant(parent);
    }
    // A small error in a size shows only when a text happens to lie at a limit.
    if random.percent(40) {
        case.scenario.window = Some((WINDOWS.start + random.below(WINDOWS.len())) as u32);
    }
    if random.percent(40) {
        resize_text(&mut case.scenario, random);
    }
    // A difference in what is stored shows only when the store is read.
    if random.percent(20) {
        let turn = Step::Turn(Turn::default());
        let reads = [Step::Compact(Compact::default()), turn, Step::Recall(Probe::default())];
        case.scenario.steps.extend(reads);
    }
    case
}

/// Drops a run of up to half of the steps.
fn drop_some(steps: &mut Vec<Step>, random: &mut Random) {
    let count = random.below(steps.len() / 2 + 1);
    let first = random.below(steps.len() - count + 1);
    steps.drain(first..first + count);
}

fn cost_of(case: &Case) -> u64 {
    WorkEstimate::of(&case.scenario).cost()
}
