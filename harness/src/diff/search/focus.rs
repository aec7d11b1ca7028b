//! The cases that came nearest to showing the edits, and variations of them.
//!
//! An edit that makes no difference to most sessions needs a rare state, and a rare branch beside
//! the edit is a sign of one. So the cases that took the rarest such branch are varied first, as in
//! FairFuzz (Lemieux and Sen, 2018). A better sign is that the two builds took different branches.

use std::collections::{BTreeMap, BTreeSet};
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
pub struct Focus(BTreeMap<(NearbyBranch, bool), BranchCases>);

#[derive(Default)]
struct BranchCases {
    /// The cheapest cases with their costs, in ascending order.
    cases: Vec<(u64, Arc<Case>)>,
    /// How often a case has taken the branch, or has been made in order to take it.
    tries: u32,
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

    fn taken(&self) -> impl Iterator<Item = &NearbyBranch> {
        self.0.iter().filter(|(_, count)| **count > 0).map(|(branch, _)| branch)
    }

    /// Says whether a branch that both builds have was taken more often by one.
    fn diverge_from(&self, other: &Self) -> bool {
        self.0.iter().any(|(branch, count)| other.0.get(branch).is_some_and(|it| it != count))
    }
}

impl Focus {
    /// Adds a case with the branches that it took in each build, where those are known.
    pub fn add_play(&mut self, case: &Case, old: Option<&Visits>, new: Option<&Visits>) {
        let has_diverged = old.zip(new).is_some_and(|(old, new)| new.diverge_from(old));
        let taken = BTreeSet::from_iter(old.into_iter().chain(new).flat_map(Visits::taken));
        self.add(case, taken, has_diverged);
    }

    pub fn add<'a>(
        &mut self,
        case: &Case,
        taken: impl IntoIterator<Item = &'a NearbyBranch>,
        has_diverged: bool,
    ) {
        let (cost, case) = (cost_of(case), Arc::new(case.clone()));
        for branch in taken {
            let BranchCases { cases, tries } =
                self.0.entry((branch.clone(), has_diverged)).or_default();
            *tries += 1;
            cases.insert(cases.partition_point(|(other, _)| *other < cost), (cost, case.clone()));
            cases.truncate(CASES_PER_BRANCH);
        }
    }

    pub fn next_case(&mut self, search: &mut Search, random: &mut Random) -> Option<Case> {
        let (cost, parent) = self.next_parent(random)?;
        (0..MAX_TRIES).find_map(|_| {
            let case = vary(parent, search, random);
            let is_affordable = random.affords(cost_of(&case), cost + CHEAP);
            (is_affordable && case != **parent && search.space().holds(&case)).then_some(case)
        })
    }

    /// Returns a case that took the branch with the fewest tries, and its cost.
    fn next_parent(&mut self, random: &mut Random) -> Option<&(u64, Arc<Case>)> {
        let (_, branch) = self.0.iter_mut().min_by_key(|((_, has_diverged), branch)| {
            branch.tries * if *has_diverged { 1 } else { DIVERGENCE_WEIGHT }
        })?;
        branch.tries += 1;
        branch.cases.get(random.small_below(branch.cases.len()))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::HostId;
    use crate::scenario::Scenario;

    /// Adds a case that is known by its window, with how often each build took the branch.
    fn add(focus: &mut Focus, window: u32, branch: &str, in_old: u32, in_new: u32) {
        let visits = |count| Visits([(branch.into(), count)].into());
        let scenario = Scenario { window: Some(window), ..Scenario::new("", Vec::new()) };
        let case = Case::new(HostId::V2026_9, scenario);
        focus.add_play(&case, Some(&visits(in_old)), Some(&visits(in_new)));
    }

    fn times_chosen(focus: &mut Focus, window: u32, draws: usize) -> usize {
        let mut random = Random::new("");
        let windows = (0..draws).map(|_| focus.next_parent(&mut random).unwrap().1.scenario.window);
        windows.filter(|it| *it == Some(window)).count()
    }

    #[test]
    fn a_rare_branch_comes_first_until_it_has_caught_up() {
        let mut focus = Focus::default();
        (0..11).for_each(|_| add(&mut focus, 1, "common", 1, 1));
        add(&mut focus, 2, "rare", 1, 1);
        add(&mut focus, 3, "not taken", 0, 0);
        assert_eq!(times_chosen(&mut focus, 2, 10), 10);
        assert_eq!(times_chosen(&mut focus, 2, 10), 5);
    }

    #[test]
    fn a_case_in_which_the_builds_diverge_gets_most_tries() {
        let mut focus = Focus::default();
        add(&mut focus, 1, "branch", 1, 1);
        add(&mut focus, 2, "branch", 1, 2);
        assert_eq!(times_chosen(&mut focus, 2, 48), 39);
    }
}
