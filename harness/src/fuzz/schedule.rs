//! Shares a search's effort between its strategies, by the work that their cases have taken.

use super::work::{Length, Work};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// Edits a short case at random.
    Mutation,
    /// Edits a short case to satisfy one of the engine's comparisons.
    Lead,
    /// A long session with many events.
    Swarm,
    /// Edits a long case in either way. A separate share keeps these few from crowding out the many
    /// short ones.
    LongEdit,
}

/// Each strategy, and its share of the work. The first makes the first case, which should be short:
/// every branch is new to it, and the leads for those branches are copies of it.
const SHARES: [(Strategy, u64); 4] =
    [(Strategy::Mutation, 3), (Strategy::Lead, 3), (Strategy::Swarm, 12), (Strategy::LongEdit, 2)];
/// While short cases are favoured, their shares are this many times as large.
const FAVOUR: u64 = 12;

/// The strategies with long cases start as if they had played one of this much work. Otherwise a
/// search of a slow engine would begin with two of them, which can take most of a minute.
const HANDICAP: u64 = 1_000;

#[derive(Debug)]
pub struct Schedule {
    spent: [u64; SHARES.len()],
    /// For how much more of their work short cases are favoured.
    favoured_for: u64,
}

impl Default for Schedule {
    fn default() -> Self {
        let spent = SHARES.map(|(strategy, _)| match strategy {
            Strategy::Mutation | Strategy::Lead => 0,
            Strategy::Swarm | Strategy::LongEdit => HANDICAP * FAVOUR,
        });
        Self { spent, favoured_for: 0 }
    }
}

impl Schedule {
    /// Returns the strategy that is furthest behind its share.
    pub fn next(&self) -> Strategy {
        let shares = SHARES.iter().zip(self.spent);
        let behind = shares.min_by_key(|((_, share), spent)| spent / share);
        behind.map_or(Strategy::Mutation, |((strategy, _), _)| *strategy)
    }

    pub fn charge(&mut self, strategy: Strategy, work: Work) {
        let mut charge = work.calls * FAVOUR;
        if work.length == Length::Short && self.favoured_for > 0 {
            self.favoured_for = self.favoured_for.saturating_sub(work.calls);
            charge = work.calls;
        }
        let charged = SHARES.iter().zip(&mut self.spent).filter(|((it, _), _)| *it == strategy);
        charged.for_each(|(_, spent)| *spent += charge);
    }

    /// Is called when a short case has taken a new branch. While short cases do that, they are the
    /// cheaper way to cover the engine. The more branches a case takes, the larger the engine is,
    /// and the longer the search for the next one may last.
    pub fn favour_short_cases(&mut self, branches_taken: usize) {
        self.favoured_for = self.favoured_for.max(branches_taken as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the percentage of the work that each strategy gets.
    fn shares(branches_taken: usize) -> [u64; 4] {
        let (mut schedule, mut spent) = (Schedule::default(), [0; 4]);
        while spent.iter().sum::<u64>() < 10_000_000 {
            schedule.favour_short_cases(branches_taken);
            let strategy = schedule.next();
            let work = match strategy {
                Strategy::Mutation | Strategy::Lead => Work { calls: 50, length: Length::Short },
                _ => Work { calls: 1_000, length: Length::Long },
            };
            schedule.charge(strategy, work);
            spent[strategy as usize] += work.calls;
        }
        spent.map(|calls| (calls + 50_000) / 100_000)
    }

    #[test]
    fn each_strategy_gets_its_share_whatever_its_cases_cost() {
        assert_eq!(shares(0), [15, 15, 60, 10]);
    }

    #[test]
    fn long_cases_keep_a_sixth_of_the_work_while_short_ones_take_new_branches() {
        assert_eq!(shares(100), [42, 42, 14, 2]);
    }
}
