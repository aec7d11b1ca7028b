//! Which case to play next, and what to learn from it.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::features::{self, Feature, SeenFeatures};
use super::generate::swarm::Swarm;
use super::generate::{lifecycle, params};
use super::leads::{Lead, Leads};
use super::legal::{WorkEstimate, is_legal};
use super::mutate::{MutationInputs, end_with_plain_turn, mutate};
use super::place::Hint;
use super::pools::{KeptCase, Pools};
use super::schedule::{Schedule, Strategy};
use super::work::{Length, Work};
use super::{Case, Kind, Random, states};
use crate::contract::HostId;
use crate::engine::Coverage;
use crate::trace::Trace;

/// A short case of up to this estimated cost is always played, and a costlier one less often.
const FAIR_COST: u64 = 10;
const HINTS_KEPT: usize = 32;
const MAX_TRIES: usize = 20;

/// What a search may play.
#[derive(Debug, Clone)]
pub struct SearchSpace {
    pub kinds: Vec<Kind>,
    /// The hosts to play on. The first gets most of the cases.
    pub hosts: Vec<HostId>,
    pub has_services: bool,
    /// The sets of options to vary.
    pub options: Vec<Map<String, Value>>,
}

pub struct Search {
    space: SearchSpace,
    random: Random,
    schedule: Schedule,
    /// The strategy that made the case that is being played.
    strategy: Option<Strategy>,
    seen_branches: SeenFeatures,
    seen_states: SeenFeatures,
    pools: Pools,
    short_leads: Leads,
    long_leads: Leads,
    following: Option<Lead>,
    swarm: Swarm,
}

impl SearchSpace {
    /// Says whether the case's kind and host are among those requested.
    pub fn covers(&self, case: &Case) -> bool {
        self.kinds.contains(&case.kind()) && self.hosts.contains(&case.host)
    }

    pub fn holds(&self, case: &Case) -> bool {
        self.covers(case) && is_legal(&case.scenario)
    }
}

impl Search {
    pub fn new(space: SearchSpace, random: Random) -> Self {
        let (schedule, strategy, seen_branches, seen_states) = Default::default();
        let (pools, short_leads, long_leads, following, swarm) = Default::default();
        Self {
            space,
            random,
            schedule,
            strategy,
            seen_branches,
            seen_states,
            pools,
            short_leads,
            long_leads,
            following,
            swarm,
        }
    }

    pub fn space(&self) -> &SearchSpace {
        &self.space
    }

    /// Replaces the random number generator, for a caller that has its own.
    pub fn reseed(&mut self, random: Random) {
        self.random = random;
    }

    /// Stops playing on a host. Returns whether any other is left.
    pub fn give_up_on(&mut self, host: HostId) -> bool {
        self.space.hosts.retain(|other| *other != host);
        !self.space.hosts.is_empty()
    }

    /// Returns the next case. A mutation starts from `parent`, or else from a kept case.
    pub fn next_case(&mut self, parent: Option<&Case>) -> Case {
        let strategy = *self.strategy.insert(self.schedule.next());
        self.following = None;
        let special = match strategy {
            Strategy::Lead => self.follow_lead().or_else(|| self.swarm()),
            Strategy::LongEdit => self.edit_long_case().or_else(|| self.swarm()),
            Strategy::Swarm => self.swarm(),
            Strategy::Mutation => None,
        };
        special.unwrap_or_else(|| self.mutate(parent))
    }

    /// Updates the search with the result of a played case. Returns the case if it took a new
    /// branch.
    pub fn learn(
        &mut self,
        case: &Case,
        trace: &Trace,
        coverage: Option<&Coverage>,
    ) -> Option<Arc<KeptCase>> {
        let (work, lead) = (Work::of(trace, coverage), self.following.take());
        let strategy = self.strategy.take();
        strategy.into_iter().for_each(|it| self.schedule.charge(it, work));
        self.swarm.learn(work.length);
        let coverage = coverage?;
        let leads = match strategy {
            Some(Strategy::LongEdit) => &mut self.long_leads,
            _ => &mut self.short_leads,
        };
        lead.into_iter().for_each(|lead| leads.correct(lead, &coverage.operands));
        let is_new = self.seen_branches.add(&features::of(coverage));
        let is_new_state = self.seen_states.add(&states::of(&case.scenario, trace));
        if is_new && work.length == Length::Short {
            self.schedule.favour_short_cases(coverage.hits.len());
        }
        let case = Arc::new(case.clone());
        let hints = self.add_leads(&case, trace, coverage, work.length, is_new);
        let kept = Arc::new(KeptCase { case, hints, work });
        if is_new || is_new_state {
            self.pools.add(kept.clone(), is_new);
        }
        is_new.then_some(kept)
    }

    /// Keeps a case that another job found, if its coverage is new. That job follows its leads.
    pub fn adopt(&mut self, kept: Arc<KeptCase>, features: &[Feature]) {
        if self.seen_branches.add(features) {
            self.pools.add(kept, true);
        }
    }

    fn add_leads(
        &mut self,
        case: &Arc<Case>,
        trace: &Trace,
        coverage: &Coverage,
        length: Length,
        is_new: bool,
    ) -> Vec<Hint> {
        if length == Length::LockedUp {
            return Vec::new();
        }
        let is_known = |site| self.short_leads.knows(site) || self.long_leads.knows(site);
        // A large engine reports its comparisons a few at a time, so even a case without new
        // coverage may report new ones.
        let operands = coverage.operands.iter();
        let operands: Vec<_> = operands.filter(|it| is_new || !is_known(it.site)).collect();
        let mut hints = match operands.is_empty() {
            true => Vec::new(),
            false => Hint::all(&operands, &case.scenario, trace),
        };
        let is_short = length == Length::Short;
        let leads = if is_short { &mut self.short_leads } else { &mut self.long_leads };
        operands.iter().for_each(|pair| leads.mark_known(pair.site));
        // The rarest comparisons come first, and so are added last.
        hints.iter().rev().for_each(|hint| leads.add(case, hint, &mut self.random));
        hints.truncate(HINTS_KEPT);
        hints.shrink_to_fit();
        hints
    }

    fn edit_long_case(&mut self) -> Option<Case> {
        let led = self.random.percent(60).then(|| self.follow_lead()).flatten();
        led.or_else(|| {
            let parent = self.pools.choose_long(&mut self.random)?.case.clone();
            (0..MAX_TRIES).find_map(|_| {
                Some(self.mutant(&parent)).filter(|it| *it != *parent && self.space.holds(it))
            })
        })
    }

    fn follow_lead(&mut self) -> Option<Case> {
        loop {
            let lead = match self.strategy {
                Some(Strategy::LongEdit) => self.long_leads.next(&mut self.random)?,
                _ => self.short_leads.next(&mut self.random)?,
            };
            if let Some(case) = lead.case().filter(|case| self.space.holds(case)) {
                self.following = Some(lead);
                return Some(case);
            }
        }
    }

    /// Returns a case with a long session, which may continue a kept case.
    fn swarm(&mut self) -> Option<Case> {
        self.space.kinds.contains(&Kind::Lifecycle).then_some(())?;
        (0..MAX_TRIES).find_map(|_| {
            let start = match self.random.below(10) {
                0 => self.short_kept(),
                1 => self.pools.choose_long(&mut self.random),
                _ => None,
            };
            let start = start.as_ref().map(|it| &it.case).filter(|it| it.kind() == Kind::Lifecycle);
            let start = start.map(|it| &it.scenario);
            let scenario = self.swarm.scenario(start, self.space.has_services, &mut self.random);
            let host = if self.random.percent(50) { self.space.hosts[0] } else { self.host() };
            Some(Case::new(host, scenario)).filter(|case| self.space.holds(case))
        })
    }

    /// Returns a mutated case. It generates a new one at times, and whenever there is no parent.
    pub(super) fn mutate(&mut self, parent: Option<&Case>) -> Case {
        let any = self.short_kept();
        let parent =
            parent.or(any.as_ref().map(|kept| &*kept.case)).filter(|_| self.random.percent(90));
        // If no mutation is accepted, as when the parent is too slow, a new case is generated.
        for parent in parent.into_iter().cycle().take(MAX_TRIES) {
            let case = self.mutant(parent);
            if case != *parent && self.accepts(&case) {
                return case;
            }
        }
        self.generate()
    }

    pub(super) fn generate(&mut self) -> Case {
        loop {
            let kinds = &self.space.kinds;
            let is_params = !kinds.contains(&Kind::Lifecycle)
                || (kinds.contains(&Kind::Params) && self.random.percent(30));
            let scenario = match is_params {
                true => self.random.draw(params::scenario()),
                false => self.random.draw(lifecycle::scenario(2..=6)),
            };
            let case = Case::new(self.host(), scenario);
            if self.accepts(&case) {
                return case;
            }
        }
    }

    fn short_kept(&mut self) -> Option<Arc<KeptCase>> {
        self.pools.choose_short(&mut self.random)
    }

    fn accepts(&mut self, case: &Case) -> bool {
        self.space.holds(case)
            && self.random.affords(WorkEstimate::of(&case.scenario).cost(), FAIR_COST)
    }

    fn host(&mut self) -> HostId {
        let hosts = &self.space.hosts;
        hosts[if self.random.percent(40) { 0 } else { self.random.below(hosts.len()) }]
    }

    /// Returns the case after a random edit or two. The result may be illegal.
    pub fn mutant(&mut self, parent: &Case) -> Case {
        let mut case = parent.clone();
        for _ in 0..=self.random.below(2) {
            match self.random.below(20) {
                0 => case.host = self.host(),
                1..=5 => self.replace_operand(&mut case, parent),
                _ => {
                    let donor = self.short_kept();
                    let donor = donor.as_ref().map(|donor| &donor.case.scenario);
                    let SearchSpace { has_services, options, .. } = &self.space;
                    let inputs = MutationInputs { donor, has_services: *has_services, options };
                    mutate(&mut case.scenario, &inputs, &mut self.random);
                }
            }
        }
        end_with_plain_turn(&mut case.scenario);
        case
    }

    fn replace_operand(&mut self, case: &mut Case, parent: &Case) {
        let own = self.pools.find(parent);
        let Some(kept) = own.filter(|_| self.random.percent(70)).or_else(|| self.short_kept())
        else {
            return;
        };
        let random = &mut self.random;
        // The rare comparisons are at the front.
        let Some(hint) = kept.hints.get(random.small_below(kept.hints.len())) else { return };
        let placements = hint.placements(&case.scenario, case.kind() == Kind::Params, random);
        if let Some(placement) = random.pick(placements) {
            let only = random.percent(70).then(|| random.below(usize::MAX));
            placement.apply(&mut case.scenario, only);
        }
    }
}
