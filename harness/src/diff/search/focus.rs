//! The cases that came nearest to the edits, and variations of them.
//!
//! An edit that makes no difference to most sessions needs a rare state, and a rare branch beside
//! the edit is the best sign of one. So the cases that took the rarest such branch are varied first,
//! as in FairFuzz (Lemieux and Sen, 2018).

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::fuzz::{Case, Random, Search, WorkEstimate};
use crate::scenario::{Compact, Probe, Step, Turn};

const CASES_PER_BRANCH: usize = 8;
const WINDOWS: std::ops::Range<usize> = 8_000..24_000;
const MAX_TRIES: usize = 20;

/// A counter near an edit. Only the old build has the branches of deleted code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Branch {
    Old(u32),
    New(u32),
}

#[derive(Default)]
pub struct Focus(BTreeMap<Branch, Takers>);

#[derive(Default)]
struct Takers {
    /// The cheapest cases that took the branch, with their costs.
    cases: Vec<(u64, Arc<Case>)>,
    /// How often a case has taken the branch, or has been made in order to take it.
    attention: u32,
}

impl Focus {
    pub fn add(&mut self, case: &Case, branches: impl Iterator<Item = Branch>) {
        let (cost, case) = (WorkEstimate::of(&case.scenario).cost(), Arc::new(case.clone()));
        for branch in branches {
            let Takers { cases, attention } = self.0.entry(branch).or_default();
            *attention += 1;
            cases.insert(cases.partition_point(|(other, _)| *other < cost), (cost, case.clone()));
            cases.truncate(CASES_PER_BRANCH);
        }
    }

    /// Returns a variation of a case that took the branch with the least attention.
    pub fn next_case(&mut self, search: &mut Search, random: &mut Random) -> Option<Case> {
        let takers = self.0.values_mut().min_by_key(|it| it.attention)?;
        takers.attention += 1;
        let (_, parent) = random.pick(&takers.cases)?;
        (0..MAX_TRIES).find_map(|_| {
            let case = vary(parent, search, random);
            (case != **parent && search.space().holds(&case)).then_some(case)
        })
    }
}

fn vary(parent: &Case, search: &mut Search, random: &mut Random) -> Case {
    let mut case = if random.percent(65) { search.mutant(parent) } else { parent.clone() };
    // A small error in a size shows only when a text happens to lie at a limit.
    if random.percent(50) {
        case.scenario.window = Some((WINDOWS.start + random.below(WINDOWS.len())) as u32);
    }
    // A difference in what is stored shows only when the store is read.
    if random.percent(30) {
        let turn = Step::Turn(Turn::default());
        let reads = [Step::Compact(Compact::default()), turn, Step::Recall(Probe::default())];
        case.scenario.steps.extend(reads);
    }
    case
}
