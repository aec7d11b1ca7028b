//! Feedback from what the host can see, step by step. Branch coverage is summed over a case, so it
//! gives nothing for a new order of the same steps, or for the same step in a new state.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use super::features::Feature;
use crate::contract::{CompactResult, Method, tokens};
use crate::scenario::{Scenario, Step, Turn};
use crate::trace::{Event, Kind, Notice, Trace};

const MAX_COUNTED_COMPACTIONS: u32 = 4;
const MAX_SEQUENCE: usize = 4;

/// The state of one session.
#[derive(Default)]
struct State {
    compactions: u32,
    requests: u32,
    has_queued_commit: bool,
    /// How many quarters of the window the last request filled.
    quarters_filled: u64,
    /// How many facts that request held.
    facts: usize,
    has_lost_facts: bool,
}

/// Returns a feature for each kind of step in each state in which it ran, for each ordered pair of
/// kinds, and for each sequence of up to [`MAX_SEQUENCE`] events.
pub fn of(scenario: &Scenario, trace: &Trace) -> Vec<Feature> {
    let mut sessions = HashMap::<_, State>::new();
    let (mut features, mut earlier) = (Vec::new(), BTreeSet::new());
    let (plain_turn, mut sequence) = (kind_of(&Step::Turn(Turn::default())), Vec::new());
    for events in trace.events.chunk_by(|one, next| one.step == next.step) {
        let Some(kind) = scenario.steps.get(events[0].step).map(kind_of) else { continue };
        let state = sessions.entry(events.iter().find_map(|it| it.session.as_ref())).or_default();
        features.extend(state.parts().into_iter().enumerate().map(|part| hash((kind, part))));
        features.extend(earlier.iter().map(|before| hash((before, kind))));
        earlier.insert(kind);
        if kind != plain_turn {
            sequence.push(kind);
            let starts = sequence.len().saturating_sub(MAX_SEQUENCE)..sequence.len();
            features.extend(starts.map(|start| hash(&sequence[start..])));
        }
        events.iter().for_each(|event| state.update(event));
    }
    features
}

impl State {
    fn parts(&self) -> [u64; 5] {
        [
            self.compactions.min(MAX_COUNTED_COMPACTIONS).into(),
            (self.requests / 8 + 1).ilog2().into(),
            self.has_queued_commit.into(),
            self.quarters_filled,
            self.has_lost_facts.into(),
        ]
    }

    fn update(&mut self, event: &Event) {
        match &event.kind {
            Kind::Request(request) => {
                let facts = request.messages.iter().map(|it| it.facts().len()).sum();
                self.has_lost_facts |= facts < std::mem::replace(&mut self.facts, facts);
                let size = tokens::weighed(&request.messages, &request.addition);
                self.quarters_filled = (size * 4 / u64::from(request.window)).min(4);
                self.requests += 1;
            }
            Kind::Call(call) if call.method == Method::Compact => {
                let result = call.returned().and_then(|it| CompactResult::read(&it.value));
                self.compactions += u32::from(result.is_some_and(|it| it.succeeded()));
            }
            Kind::Call(call) if call.method == Method::CommitTurn => self.has_queued_commit = false,
            Kind::Notice(Notice::CommitQueued) => self.has_queued_commit = true,
            _ => {}
        }
    }
}

/// Returns a hash of the step's kind. A turn is classified by its first unusual property.
fn kind_of(step: &Step) -> Feature {
    match step {
        Step::Turn(Turn { fail: Some(failure), .. }) => hash((0, discriminant(failure))),
        Step::Turn(Turn { commit: Some(fault), .. }) => hash((1, discriminant(fault))),
        Step::Turn(Turn { spawn: Some(spawn), .. }) => hash((2, discriminant(&spawn.context))),
        Step::Turn(turn) => hash((3, discriminant(&turn.via), turn.session.is_some())),
        other => hash(discriminant(other)),
    }
}

/// The hasher's keys are fixed, so a feature is the same in every run.
fn hash(value: impl Hash) -> Feature {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish() as Feature
}
