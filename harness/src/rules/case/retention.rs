//! Measures how much of a conversation its prompts contain. This does not affect the verdict.

use std::collections::{HashMap, HashSet};

use super::Case;
use crate::contract::Marker;

#[derive(Debug, Clone, Default)]
pub struct Retention {
    /// How many facts of each age were in the prompt, summed over all turns. The first entry is for
    /// facts that are one turn old.
    pub by_age: Vec<Tallied>,
    /// The results of the recall probe. If it asked for any facts that had left the prompt, only
    /// those are counted.
    pub recalled: Tallied,
}

/// How many facts were found, out of a total.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tallied {
    pub found: u64,
    pub total: u64,
}

impl Tallied {
    /// Returns the share of the facts that were found, or `None` if there were no facts.
    pub fn share(self) -> Option<f64> {
        (self.total > 0).then(|| self.found as f64 / self.total as f64)
    }

    fn one(is_found: bool) -> Self {
        Self { found: is_found.into(), total: 1 }
    }
}

impl std::ops::AddAssign for Tallied {
    fn add_assign(&mut self, other: Self) {
        self.found += other.found;
        self.total += other.total;
    }
}

impl std::iter::Sum for Tallied {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

impl Case<'_> {
    pub fn retention(&self) -> Retention {
        let (mut by_age, mut missing) = (Vec::<Tallied>::new(), HashSet::new());
        for prompts in self.conversations() {
            let facts = prompts.last().map_or(&[][..], |last| last.told());
            let numbers: HashMap<_, _> = facts.iter().copied().zip(0..).collect();
            // For each fact, the position of the first prompt after the turn that said it.
            let first_after = |fact: &Marker| {
                let said_in = self.script.blocks[fact.index as usize].turns[0];
                prompts.partition_point(|it| it.turn <= said_in)
            };
            let firsts: Vec<_> = facts.iter().map(first_after).collect();
            by_age.resize(by_age.len().max(prompts.len()), Tallied::default());
            for (position, prompt) in prompts.iter().enumerate() {
                let told = &firsts[..prompt.told().len()];
                told.iter().for_each(|first| by_age[position - first].total += 1);
                let held =
                    prompt.held.all().filter_map(|fact| told.get::<usize>(*numbers.get(&fact)?));
                held.for_each(|first| by_age[position - first].found += 1);
            }
            let last = prompts.last().into_iter();
            missing.extend(last.flat_map(|it| it.missing()));
        }
        while by_age.pop_if(|it| it.total == 0).is_some() {}

        let mut recalls: Vec<_> = self.recalls().filter(|it| it.is_own).collect();
        if recalls.iter().any(|it| missing.contains(&it.wanted)) {
            recalls.retain(|it| missing.contains(&it.wanted));
        }
        Retention { by_age, recalled: recalls.iter().map(|it| Tallied::one(it.is_found)).sum() }
    }
}
