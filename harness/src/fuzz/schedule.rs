//! Shares a search's effort between its strategies, by the work that their cases have taken.
//!
//! Work is counted from the trace and never timed, so a seed gives the same search on any machine.

use super::Random;
use crate::contract::tokens;
use crate::trace::{Kind, Notice, Trace};

/// Starting a process takes about as long as this many calls.
const RESTART_WORK: u64 = 300;
/// A call that is given this many messages takes about twice as long as one that is given none.
const MESSAGES_PER_CALL: u64 = 40;
/// The same holds for this many tokens.
const TOKENS_PER_CALL: u64 = 4_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// Tries to satisfy one of the engine's comparisons, or adds one event to a case with new
    /// coverage.
    Lead,
    /// The same, on a case that took much work. A separate share keeps these few from crowding out
    /// the many short ones.
    LongLead,
    Mutation,
    /// A long session with many events.
    Swarm,
}

/// Each strategy, and its share of the work.
const SHARES: [(Strategy, u64); 4] =
    [(Strategy::Lead, 3), (Strategy::LongLead, 1), (Strategy::Mutation, 2), (Strategy::Swarm, 4)];

#[derive(Debug, Default)]
pub struct Schedule {
    spent: [u64; SHARES.len()],
}

impl Schedule {
    /// Returns the strategy that is furthest behind its share.
    pub fn next(&self) -> Strategy {
        let shares = SHARES.iter().zip(self.spent);
        let behind = shares.min_by_key(|((_, share), spent)| spent / share);
        behind.map_or(Strategy::Mutation, |((strategy, _), _)| *strategy)
    }

    pub fn charge(&mut self, strategy: Strategy, work: u64) {
        let charged = SHARES.iter().zip(&mut self.spent).filter(|((it, _), _)| *it == strategy);
        charged.for_each(|(_, spent)| *spent += work);
    }
}

/// Returns how long a case took, in calls to the engine.
pub fn work_of(trace: &Trace) -> u64 {
    let work = trace.events.iter().map(|event| match &event.kind {
        Kind::Call(call) => {
            let messages = call.params.messages();
            let size = tokens::weighed(messages, "") / TOKENS_PER_CALL;
            1 + messages.len() as u64 / MESSAGES_PER_CALL + size
        }
        Kind::Notice(Notice::Restarted { .. }) => RESTART_WORK,
        _ => 0,
    });
    // After a fault, the next case needs a new process.
    1 + work.sum::<u64>() + RESTART_WORK * u64::from(trace.strikes().next().is_some())
}

/// Returns the index of the cheapest of three items that are drawn at random.
pub fn cheapest_of_three(
    count: usize,
    cost: impl Fn(usize) -> u64,
    random: &mut Random,
) -> Option<usize> {
    (0..3).map(|_| random.below(count)).filter(|_| count > 0).min_by_key(|index| cost(*index))
}

#[test]
fn a_strategy_with_costly_cases_gets_fewer_of_them() {
    let mut schedule = Schedule::default();
    let chosen = std::iter::repeat_with(|| {
        let strategy = schedule.next();
        schedule.charge(strategy, if strategy == Strategy::Swarm { 1_000 } else { 100 });
        strategy
    });
    let chosen: Vec<_> = chosen.take(160).collect();
    let count = |wanted| chosen.iter().filter(|it| **it == wanted).count();
    assert_eq!([Strategy::Lead, Strategy::Mutation, Strategy::Swarm].map(count), [75, 50, 10]);
}
