//! Leads: edits that may satisfy a comparison in the engine's code. Each new comparison is tried at
//! once in every field that it may concern, so that finding a rare string takes a few cases and not
//! thousands.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::place::{Hint, NumericField, Placement};
use super::{Case, Kind, Random};
use crate::engine::Operands;

const MAX_WAITING: usize = 4_096;
/// The most strings that are tried for one comparison site. A site that looks for more is comparing
/// data with data, and not with constants.
const MAX_STRINGS: usize = 48;
const MAX_NUMBERS: usize = 3;
const MAX_CORRECTIONS: u8 = 4;
/// After this many draws, and each time that the count doubles, all comparisons may be tried again.
/// A lead can fail only because of its base case, as when the edited turn is aborted before the
/// fault shows.
const FIRST_RETRY: u64 = 128;

#[derive(Default)]
pub struct Leads {
    /// Edits of fields that the engine was seen to read. The newest go first, to follow a chain of
    /// conditions to its end.
    likely: VecDeque<Lead>,
    /// The less likely edits. Those for a constant in the engine's code go first.
    guesses: VecDeque<Lead>,
    tried: HashMap<u32, HashSet<String>>,
    draws: u64,
}

#[derive(Clone)]
pub struct Lead {
    base: Arc<Case>,
    placement: Placement,
    site: u32,
    /// The field's previous value, and the gap between the comparison's operands at that value.
    before: Option<(f64, f64)>,
    corrections: u8,
}

impl Lead {
    /// Returns the base case with the edit applied, or `None` if the edit changes nothing.
    pub fn case(&self) -> Option<Case> {
        let mut case = (*self.base).clone();
        self.placement.apply(&mut case.scenario, None);
        (case != *self.base).then_some(case)
    }
}

impl Leads {
    pub fn knows(&self, site: u32) -> bool {
        self.tried.contains_key(&site)
    }

    pub fn mark_known(&mut self, site: u32) {
        self.tried.entry(site).or_default();
    }

    /// Queues the leads for a hint.
    pub fn add(&mut self, base: &Arc<Case>, hint: &Hint, random: &mut Random) {
        let raw = base.kind() == Kind::Params;
        let tried = self.tried.entry(hint.site).or_default();
        let limit = if hint.wanted.is_number() { MAX_NUMBERS } else { MAX_STRINGS };
        let key = format!("{} {:?} {raw}", hint.wanted, hint.fields);
        if tried.len() >= limit || !tried.insert(key) {
            return;
        }
        for placement in hint.placements(&base.scenario, raw, random) {
            let (is_likely, before) = match &placement {
                Placement::Words { .. } => (!hint.fields.is_empty(), None),
                Placement::Number { field, .. } => (
                    hint.is_constant && hint.field() == Some(*field),
                    field.get(&base.scenario).zip(hint.gap),
                ),
                _ => (hint.is_constant && hint.field().is_some(), None),
            };
            let lead =
                Lead { base: base.clone(), placement, site: hint.site, before, corrections: 0 };
            match (is_likely, hint.is_constant) {
                (true, _) => self.likely.push_front(lead),
                (false, true) => self.guesses.push_front(lead),
                (false, false) => self.guesses.push_back(lead),
            }
        }
        self.likely.truncate(MAX_WAITING);
        self.guesses.truncate(MAX_WAITING);
    }

    /// Returns `None` if no lead is waiting.
    pub fn next(&mut self, random: &mut Random) -> Option<Lead> {
        self.draws += 1;
        if self.draws >= FIRST_RETRY && self.draws.is_power_of_two() {
            self.tried.clear();
        }
        let mut queues = [&mut self.likely, &mut self.guesses];
        queues.swap(0, usize::from(random.percent(25)));
        queues.into_iter().find_map(VecDeque::pop_front)
    }

    /// If a lead's new number changed the gap in its comparison, queues a better estimate, by
    /// linear extrapolation from the two results.
    pub fn correct(&mut self, lead: Lead, operands: &[Operands]) {
        let Placement::Number { field, value } = lead.placement else { return };
        let gap = operands.iter().find(|pair| pair.site == lead.site).and_then(Hint::gap);
        let Some(gap) = gap.filter(|_| lead.corrections < MAX_CORRECTIONS) else { return };
        let (aim, corrections) = match lead.before {
            Some((_, old_gap)) if old_gap == gap => return,
            // The operands are now equal. One more step satisfies `<` or `>`.
            _ if gap == 0.0 => {
                let direction = lead.before.map_or(1.0, |(old, _)| (value - old).signum());
                (value + direction * step_of(field), MAX_CORRECTIONS)
            }
            Some((old, old_gap)) => {
                (value + gap * (value - old) / (old_gap - gap), lead.corrections + 1)
            }
            None => (value + gap, MAX_CORRECTIONS - 1),
        };
        let aim = if aim.round() == value.round() { value + (aim - value).signum() } else { aim };
        let placement = Placement::Number { field, value: aim.round() };
        self.likely.push_front(Lead { placement, before: Some((value, gap)), corrections, ..lead });
    }
}

/// Returns the smallest change of a field that the engine can see.
fn step_of(field: NumericField) -> f64 {
    match field {
        NumericField::Window => 2.0,
        NumericField::Tokens(_) => 20.0,
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comparison_is_new_again_each_time_that_the_draws_have_doubled() {
        let (mut leads, mut random) = (Leads::default(), Random::new("retry"));
        let forgotten = (1..=4 * FIRST_RETRY).filter(|_| {
            leads.mark_known(7);
            leads.next(&mut random);
            !leads.knows(7)
        });
        assert_eq!(Vec::from_iter(forgotten), [FIRST_RETRY, 2 * FIRST_RETRY, 4 * FIRST_RETRY]);
    }
}
