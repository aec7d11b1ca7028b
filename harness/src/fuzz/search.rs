//! Which case to play next, and what to learn from it.

use std::collections::HashMap;
use std::sync::Arc;

use super::features::{self, Feature, Seen};
use super::generate::{lifecycle, params};
use super::leads::{Lead, Leads};
use super::legal::{Bulk, is_legal};
use super::mutate::{Stock, end_with_plain_turn, mutate};
use super::place::Hint;
use super::{Case, Dice, Kind};
use crate::contract::HostId;
use crate::engine::Coverage;
use crate::trace::Trace;

/// A case of up to this cost is always taken, and a dearer one in proportion.
const FAIR_COST: u64 = 10;
const MAX_KEPT: usize = 2_000;
const HINTS_KEPT: usize = 32;
const TRIES: usize = 20;

/// What a search may play.
#[derive(Debug, Clone)]
pub struct Space {
    pub kinds: Vec<Kind>,
    /// The first gets most of the cases.
    pub hosts: Vec<HostId>,
    pub has_services: bool,
}

/// A case that did something new, and the rarest things that the engine looked for in it.
#[derive(Debug)]
pub struct Kept {
    pub case: Arc<Case>,
    hints: Vec<Hint>,
}

pub struct Search {
    space: Space,
    dice: Dice,
    seen: Seen,
    kept: Vec<Arc<Kept>>,
    by_digest: HashMap<String, usize>,
    leads: Leads,
    following: Option<Lead>,
}

impl Space {
    /// Whether the case is of a kind and for a host that were asked for.
    pub fn covers(&self, case: &Case) -> bool {
        self.kinds.contains(&case.kind()) && self.hosts.contains(&case.host)
    }

    pub fn holds(&self, case: &Case) -> bool {
        self.covers(case) && is_legal(&case.scenario)
    }
}

impl Search {
    pub fn new(space: Space, dice: Dice) -> Self {
        let (seen, kept, by_digest, leads) = Default::default();
        Self { space, dice, seen, kept, by_digest, leads, following: None }
    }

    /// For a caller that has a source of chance of its own.
    pub fn reseed(&mut self, dice: Dice) {
        self.dice = dice;
    }

    /// Stops playing on a host. Whether any other is left.
    pub fn give_up_on(&mut self, host: HostId) -> bool {
        self.space.hosts.retain(|other| *other != host);
        !self.space.hosts.is_empty()
    }

    /// A case that tries to satisfy one of the engine's comparisons, unless it is mutation's turn.
    pub fn follow_lead(&mut self) -> Option<Case> {
        loop {
            let lead = self.leads.next(&mut self.dice)?;
            if let Some(case) = lead.case().filter(|case| self.space.holds(case)) {
                self.following = Some(lead);
                return Some(case);
            }
        }
    }

    /// A mutant of `parent`, or of any kept case. Now and then, and at first, a new case.
    pub fn mutate(&mut self, parent: Option<&Case>) -> Case {
        let any = self.any_kept();
        let parent =
            parent.or(any.as_ref().map(|kept| &*kept.case)).filter(|_| self.dice.percent(90));
        // A parent that is too dear to have children gives way to a new case.
        for parent in parent.into_iter().cycle().take(TRIES) {
            let case = self.mutant(parent);
            if case != *parent && self.accepts(&case) {
                return case;
            }
        }
        self.generate()
    }

    pub fn generate(&mut self) -> Case {
        loop {
            let kinds = &self.space.kinds;
            let is_params = !kinds.contains(&Kind::Lifecycle)
                || (kinds.contains(&Kind::Params) && self.dice.percent(30));
            let scenario = match is_params {
                true => self.dice.draw(params::scenario()),
                false => self.dice.draw(lifecycle::scenario(2..=6)),
            };
            let case = Case::new(self.host(), scenario);
            if self.accepts(&case) {
                return case;
            }
        }
    }

    /// Takes in a played case, and keeps it if it did something new.
    pub fn learn(&mut self, case: &Case, trace: &Trace, coverage: &Coverage) -> Option<Arc<Kept>> {
        if let Some(lead) = self.following.take() {
            self.leads.correct(lead, &coverage.operands);
        }
        let is_new = self.seen.add(&features::of(coverage));
        // A large engine reports its comparisons a few at a time, so a dull case may bring new ones.
        let operands: Vec<_> = coverage
            .operands
            .iter()
            .filter(|pair| is_new || !self.leads.knows(pair.site))
            .collect();
        if operands.is_empty() && !is_new {
            return None;
        }
        let (case, mut hints) =
            (Arc::new(case.clone()), Hint::all(&operands, &case.scenario, trace));
        operands.iter().for_each(|pair| self.leads.meet(pair.site));
        // The rarest comparisons come first, and so are added last.
        hints.iter().rev().for_each(|hint| self.leads.add(&case, hint, &mut self.dice));
        hints.truncate(HINTS_KEPT);
        hints.shrink_to_fit();
        let kept = is_new.then(|| Arc::new(Kept { case, hints }))?;
        if kept.case.kind() == Kind::Lifecycle {
            self.leads.vary(&kept.case);
        }
        self.keep(kept.clone());
        Some(kept)
    }

    /// Stands in for [`Search::learn`] after a case that teaches nothing.
    pub fn forget_lead(&mut self) {
        self.following = None;
    }

    /// Takes in what another job has found. Its leads are that job's to follow.
    pub fn adopt(&mut self, kept: Arc<Kept>, features: &[Feature]) {
        if self.seen.add(features) {
            self.keep(kept);
        }
    }

    fn keep(&mut self, kept: Arc<Kept>) {
        if self.kept.len() < MAX_KEPT {
            self.by_digest.insert(kept.case.digest(), self.kept.len());
            self.kept.push(kept);
        }
    }

    fn any_kept(&mut self) -> Option<Arc<Kept>> {
        self.kept.get(self.dice.below(self.kept.len())).cloned()
    }

    fn accepts(&mut self, case: &Case) -> bool {
        self.space.holds(case)
            && (self.dice.below(Bulk::of(&case.scenario).cost() as usize) as u64) < FAIR_COST
    }

    fn host(&mut self) -> HostId {
        let hosts = &self.space.hosts;
        hosts[if self.dice.percent(40) { 0 } else { self.dice.below(hosts.len()) }]
    }

    fn mutant(&mut self, parent: &Case) -> Case {
        let mut case = parent.clone();
        for _ in 0..=self.dice.below(2) {
            match self.dice.below(20) {
                0 => case.host = self.host(),
                1..=5 => self.replace_operand(&mut case, parent),
                _ => {
                    let donor = self.any_kept();
                    let donor = donor.as_ref().map(|donor| &donor.case.scenario);
                    let stock = Stock { donor, has_services: self.space.has_services };
                    mutate(&mut case.scenario, &stock, &mut self.dice);
                }
            }
        }
        end_with_plain_turn(&mut case.scenario);
        case
    }

    fn replace_operand(&mut self, case: &mut Case, parent: &Case) {
        let own = self.by_digest.get(&parent.digest()).map(|at| self.kept[*at].clone());
        let Some(kept) = own.filter(|_| self.dice.percent(70)).or_else(|| self.any_kept()) else {
            return;
        };
        let dice = &mut self.dice;
        // Twice, to lean towards the rare comparisons at the front.
        let reach = dice.below(kept.hints.len()) + 1;
        let Some(hint) = kept.hints.get(dice.below(reach)) else { return };
        let placements = hint.placements(&case.scenario, case.kind() == Kind::Params, dice);
        if let Some(placement) = dice.pick(placements) {
            let only = dice.percent(70).then(|| dice.below(usize::MAX));
            placement.apply(&mut case.scenario, only);
        }
    }
}
