//! Measures how much of a conversation its prompts contain. This does not affect the verdict.

use std::collections::{BTreeMap, HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::prompt::SentRequest;
use super::{Ledger, Retrievability};
use crate::config::Intent;
use crate::contract::Marker;
use crate::scenario::Via;
use crate::scenario::script::TurnKind;
use crate::trace::{Response, Trace};

#[derive(Debug, Clone, Default)]
pub struct Retention {
    /// How many facts of each age were in the prompt, summed over all turns. The first entry is for
    /// facts that are one turn old.
    pub by_age: Vec<FoundCount>,
    /// The results of the recall probe. If it asked for any facts that had left the prompt, only
    /// those are counted.
    pub recalled: FoundCount,
}

/// How many facts were found, out of a total.
#[derive(Debug, Clone, Copy, Default)]
pub struct FoundCount {
    pub found: u64,
    pub total: u64,
}

impl FoundCount {
    /// Returns the share of the facts that were found, or `None` if there were no facts.
    pub fn share(self) -> Option<f64> {
        (self.total > 0).then(|| self.found as f64 / self.total as f64)
    }

    fn one(is_found: bool) -> Self {
        Self { found: is_found.into(), total: 1 }
    }
}

impl std::ops::AddAssign for FoundCount {
    fn add_assign(&mut self, other: Self) {
        self.found += other.found;
        self.total += other.total;
    }
}

impl std::iter::Sum for FoundCount {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

/// How many of the facts said so far are in each state, at one turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct FactCounts {
    /// The turn's number in its scenario, from 1.
    pub turn: usize,
    /// The facts that are in the prompt in their original words.
    pub as_said: usize,
    /// The facts that are in the prompt only through a summary.
    pub summarised: usize,
    /// The facts that are not in the prompt but can be retrieved. The recall probe checks a sample.
    pub reachable: usize,
    pub gone: usize,
}

/// The ordinary turns of one session between two resets.
#[derive(Default)]
struct Conversation<'l> {
    /// Each fact, with the number of requests up to the end of its turn.
    facts: Vec<(Marker, usize)>,
    /// The request that got each reply, with the number of facts of earlier turns.
    requests: Vec<(&'l SentRequest<'l>, usize)>,
}

/// Counts the facts in each state, at each turn of a trace's longest conversation.
pub fn fact_counts(trace: &Trace) -> Vec<FactCounts> {
    Ledger::new(trace, &Intent::default()).fact_counts()
}

/// Measures how many facts a trace's prompts hold, by their age.
pub fn retention(trace: &Trace) -> Retention {
    Ledger::new(trace, &Intent::default()).retention()
}

impl Ledger<'_> {
    fn conversations(&self) -> impl Iterator<Item = Conversation<'_>> {
        let replied = self.requests.iter().filter(|it| it.request.response == Response::Reply);
        let replied: HashMap<_, _> = replied.map(|sent| (sent.turn, sent)).collect();
        let mut all = BTreeMap::<_, Conversation<'_>>::new();
        for (id, turn) in self.script.turns.iter().enumerate() {
            if turn.kind != TurnKind::User || turn.spec.via == Via::Heartbeat {
                continue;
            }
            let Conversation { facts, requests } = all.entry(turn.conversation()).or_default();
            requests.extend(replied.get(&id).map(|sent| (*sent, facts.len())));
            if (replied.contains_key(&id) || turn.spec.unseen) && turn.spec.fail.is_none() {
                let said = [turn.user.marker, turn.reply.marker].into_iter().flatten();
                let said = said.filter(|it| self.rows.is_said_once(*it) && self.rows.has_fact(*it));
                facts.extend(said.map(|fact| (fact, requests.len())));
            }
        }
        all.into_values()
    }

    fn fact_counts(&self) -> Vec<FactCounts> {
        let longest = self.conversations().max_by_key(|it| it.requests.len()).unwrap_or_default();
        let facts = longest.facts.iter().map(|(fact, _)| (*fact, self.reach(*fact)));
        let facts: Vec<_> = facts.collect();
        let count = |(sent, told): &(&SentRequest<'_>, usize)| {
            let mut counts = FactCounts { turn: sent.turn + 1, ..FactCounts::default() };
            for (fact, reach) in &facts[..*told] {
                *match sent.column(&self.rows).cell(*fact) {
                    cell if cell.is_fact_as_said => &mut counts.as_said,
                    cell if cell.is_summarised => &mut counts.summarised,
                    _ if *reach == Retrievability::Found => &mut counts.reachable,
                    _ => &mut counts.gone,
                } += 1;
            }
            counts
        };
        longest.requests.iter().map(count).collect()
    }

    fn retention(&self) -> Retention {
        let (mut by_age, mut missing) = (Vec::<FoundCount>::new(), HashSet::new());
        for Conversation { facts, requests } in self.conversations() {
            by_age.resize(by_age.len().max(requests.len()), FoundCount::default());
            for (position, (sent, told)) in requests.iter().enumerate() {
                for (fact, said_at) in &facts[..*told] {
                    let is_held = sent.column(&self.rows).cell(*fact).has_fact();
                    by_age[position - said_at] += FoundCount::one(is_held);
                    missing.extend((!is_held && position + 1 == requests.len()).then_some(*fact));
                }
            }
        }
        while by_age.pop_if(|it| it.total == 0).is_some() {}

        let mut recalls: Vec<_> = self.recalls.iter().filter(|it| it.is_own).collect();
        if recalls.iter().any(|it| missing.contains(&it.wanted)) {
            recalls.retain(|it| missing.contains(&it.wanted));
        }
        Retention { by_age, recalled: recalls.iter().map(|it| FoundCount::one(it.is_found)).sum() }
    }
}
