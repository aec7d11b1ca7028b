//! The cases that a search keeps in memory, to start new cases from.

use std::collections::HashMap;
use std::sync::Arc;

use super::place::Hint;
use super::work::{Length, Work};
use super::{Case, Random};

const MAX_KEPT: usize = 2_000;

/// A case with new coverage or a new state, and the hints from its rarest comparisons.
#[derive(Debug)]
pub struct KeptCase {
    pub case: Arc<Case>,
    pub(super) hints: Vec<Hint>,
    pub(super) work: Work,
}

#[derive(Default)]
pub struct Pools {
    /// The short cases that took a new branch.
    by_branch: Pool,
    /// The short cases that only reached a new state. They have their own pool because they are
    /// many, and would crowd out the others.
    by_state: Pool,
    /// The long cases that did either.
    long: Pool,
    by_digest: HashMap<String, Arc<KeptCase>>,
}

/// Kept cases, each with how often it has been chosen.
#[derive(Default)]
struct Pool(Vec<(Arc<KeptCase>, u64)>);

impl Pools {
    pub fn add(&mut self, kept: Arc<KeptCase>, has_new_branch: bool) {
        if has_new_branch && self.by_digest.len() < MAX_KEPT {
            self.by_digest.insert(kept.case.digest(), kept.clone());
        }
        match kept.work.length {
            Length::Short if has_new_branch => self.by_branch.add(kept),
            Length::Short => self.by_state.add(kept),
            Length::Long => self.long.add(kept),
            Length::LockedUp => {}
        }
    }

    /// Returns what is known of a case, if it took a new branch.
    pub fn find(&self, case: &Case) -> Option<Arc<KeptCase>> {
        self.by_digest.get(&case.digest()).cloned()
    }

    pub fn choose_short(&mut self, random: &mut Random) -> Option<Arc<KeptCase>> {
        let by_state = random.percent(30).then(|| self.by_state.choose(random));
        by_state.flatten().or_else(|| self.by_branch.choose(random))
    }

    pub fn choose_long(&mut self, random: &mut Random) -> Option<Arc<KeptCase>> {
        self.long.choose(random)
    }
}

impl Pool {
    fn add(&mut self, kept: Arc<KeptCase>) {
        self.0.extend((self.0.len() < MAX_KEPT).then_some((kept, 0)));
    }

    /// Draws three cases at random, and returns the one that has cost the least work so far.
    fn choose(&mut self, random: &mut Random) -> Option<Arc<KeptCase>> {
        let drawn = [(); 3].map(|()| random.below(self.0.len()));
        let cost = |index: &usize| self.0.get(*index).map(|(it, uses)| it.work.calls * (1 + uses));
        let cheapest = drawn.into_iter().min_by_key(cost)?;
        let (kept, uses) = self.0.get_mut(cheapest)?;
        *uses += 1;
        Some(kept.clone())
    }
}
