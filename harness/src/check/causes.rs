//! Tells which findings only follow from another, by the events and the lines that they share.

use std::collections::BTreeMap;

use super::{Finding, Played};
use crate::config::Level;
use crate::contract::Method;
use crate::rules::{Violation, error_cause};
use crate::trace::{Kind, Trace};

/// A rule, and a cause with its secrets.
type Identity = (&'static str, String);

/// For each violation, its weakest tie to each other one that always showed with it.
#[derive(Default)]
pub(super) struct Dependencies(BTreeMap<Identity, BTreeMap<Identity, Dependency>>);

/// The strongest is first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dependency {
    /// The other is in an earlier call that this one's evidence rests on, or in the turn that failed.
    Follows,
    /// Both are in one call.
    SameCall,
    /// The other is in an earlier call that changes the engine's state, and nothing else ties them.
    Later,
}

impl Dependencies {
    pub fn add(&mut self, Played { sightings, trace, .. }: &Played) {
        let violations = || sightings.iter().map(|sighting| &sighting.violation);
        let identity = |it: &Violation| (it.rule.id, it.cause.clone());
        for effect in violations() {
            let others = violations().filter(|other| !other.is_same_as(effect));
            let ties: BTreeMap<_, _> = others
                .filter_map(|it| Some((identity(it), dependency(trace, it, effect)?)))
                .collect();
            let known = self.0.entry(identity(effect)).or_insert_with(|| ties.clone());
            known.retain(|other, tie| {
                ties.get(other).map(|new| *tie = Dependency::max(*tie, *new)).is_some()
            });
        }
    }

    /// Sets `follows_from` on each finding, to the first cause in its chain. The findings must be
    /// sorted, the worst first: of two that are alike, the earlier is the cause.
    pub fn link(&self, findings: &mut [Finding]) {
        let mut causes: Vec<Option<usize>> = vec![None; findings.len()];
        let first_cause = |causes: &[Option<usize>], index: usize| {
            std::iter::successors(Some(index), |it| causes[*it]).last().unwrap_or(index)
        };
        for (index, effect) in findings.iter().enumerate() {
            causes[index] = (0..findings.len()).find(|other| {
                first_cause(&causes, *other) != index
                    && self.explains(&findings[*other], effect, *other < index)
            });
        }
        for index in (0..findings.len()).filter(|it| causes[*it].is_some()) {
            let cause = &findings[first_cause(&causes, index)];
            findings[index].follows_from = Some((cause.rule.id, cause.cause.clone()));
        }
    }

    fn explains(&self, cause: &Finding, effect: &Finding, is_earlier: bool) -> bool {
        let identity = |it: &Finding| (it.rule.id, it.raw_cause.clone());
        let ties = self.0.get(&identity(effect));
        let is_tied = |tie| ties.is_some_and(|it| it.get(&identity(cause)) == Some(&tie));
        let error = |it: &Finding| it.trace.error_at(it.event?).map(error_cause);
        let shares_error = error(effect).is_some() && error(effect) == error(cause);
        // One call can have two faults, which would not always show together, nor at one line.
        let first_line = |it: &Finding| it.candidates.first().map(|it| it.place.clone());
        let shares_line = first_line(effect).is_some() && first_line(effect) == first_line(cause);
        let shares_call =
            is_tied(Dependency::SameCall) && (shares_line || cause.seen_in == effect.seen_in);
        cause.is_established()
            && (cause.level < Level::Advice || effect.level == Level::Advice)
            && (is_tied(Dependency::Follows)
                || is_tied(Dependency::Later) && shares_line
                || is_earlier && (shares_error || shares_call))
    }
}

fn dependency(trace: &Trace, cause: &Violation, effect: &Violation) -> Option<Dependency> {
    let (cause_at, effect_at) = (cause.event?, effect.event?);
    let call = trace.call_at(cause_at)?;
    // A fault that shows without any history is always there, and so beside every other fault.
    let is_constant = call.method == Method::Factory
        || call.method == Method::Assemble && call.params.messages().is_empty();
    if is_constant && call.returned().is_some() {
        return None;
    }
    let is_in_call = |event: &usize| trace.call_at(*event).is_some_and(|it| it.id == call.id);
    let (first, second) = (&trace.events[cause_at], &trace.events[effect_at]);
    let failed_turn = matches!(second.kind, Kind::Outcome { failed: true })
        && (first.step, first.turn) == (second.step, second.turn);
    if is_in_call(&effect_at) {
        return Some(Dependency::SameCall);
    }
    // Most evidence includes some assemblies, so those tie nothing unless their turn fails.
    match call.method {
        _ if cause_at > effect_at => None,
        _ if failed_turn => Some(Dependency::Follows),
        Method::Assemble => None,
        _ if effect.rests_on.iter().any(is_in_call) => Some(Dependency::Follows),
        _ => Some(Dependency::Later),
    }
}
