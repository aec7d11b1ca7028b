//! Measures how much of a conversation its prompts contain. This does not affect the verdict.

use std::collections::HashSet;

use super::Case;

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
            for (position, prompt) in prompts.iter().enumerate() {
                by_age.resize(by_age.len().max(position + 1), Tallied::default());
                for fact in prompt.told() {
                    let said_in = self.script.blocks[fact.index as usize].turns[0];
                    let age = position - prompts.partition_point(|it| it.turn <= said_in);
                    by_age[age] += Tallied::one(prompt.held.contains(*fact));
                }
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
