//! Builds a long session from episodes: some talk, and a compaction with a few values around it.

use proptest::option;

use crate::dimensions::{DIMENSIONS, Effect, Value, prefix_texts};
use crate::fuzz::Random;
use crate::scenario::{Failure, Step, SummariserMode, Turn};

pub struct Session<'a> {
    ordinary: Turn,
    steps: Vec<Step>,
    random: &'a mut Random,
}

impl<'a> Session<'a> {
    pub fn new(ordinary: Turn, random: &'a mut Random) -> Self {
        Self { ordinary, steps: Vec::new(), random }
    }

    pub fn into_steps(self) -> Vec<Step> {
        self.steps
    }

    /// Adds enough ordinary turns to give a compaction something to do.
    pub fn add_ordinary_turns(&mut self) {
        let times = Some(3 + self.random.below(4) as u32);
        self.steps.push(Step::Turn(Turn { times, ..self.ordinary.clone() }));
    }

    pub fn overflow(&mut self) {
        self.steps
            .push(Step::Turn(Turn { fail: Some(Failure::Overflow), ..self.ordinary.clone() }));
    }

    /// Adds a compaction, and a random half of these values in a random order.
    pub fn add_compaction_among(&mut self, values: &[&Value]) {
        let (mut trigger, mut mode) = (self.usual_trigger(), SummariserMode::Good);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for value in values {
            let mut turn = self.ordinary.clone();
            let steps = match value.effect {
                _ if self.random.percent(45) => continue,
                Effect::Setting(_) => continue,
                Effect::Trigger(steps) => {
                    trigger = steps;
                    continue;
                }
                Effect::Model(answer) => {
                    mode = answer;
                    continue;
                }
                Effect::Shape(change) => {
                    change(&mut turn);
                    vec![Step::Turn(turn)]
                }
                Effect::Text(words, of) => {
                    prefix_texts(&mut turn, &words(), of);
                    vec![Step::Turn(turn)]
                }
                Effect::Event(steps) | Effect::Ending(steps) => steps(turn),
                Effect::Service(state) => state.during(turn),
            };
            // Fewer events go after the compaction than before it.
            let side = if self.random.percent(30) { &mut after } else { &mut before };
            side.insert(self.random.below(side.len() + 1), steps);
        }
        let compaction = mode.during(trigger(self.ordinary.clone()));
        for mut step in [before.concat(), compaction, after.concat()].concat() {
            if let Step::Fault(fault) = &mut step {
                fault.at = self.random.draw(option::weighted(0.3, 2..5u32));
            }
            self.steps.push(step);
        }
    }

    /// Returns one of the triggers that a default run crosses.
    fn usual_trigger(&mut self) -> fn(Turn) -> Vec<Step> {
        let crossed = DIMENSIONS.iter().filter(|it| it.per_session > 0).flat_map(|it| it.values);
        let triggers = crossed.filter_map(|value| match value.effect {
            Effect::Trigger(steps) => Some(steps),
            _ => None,
        });
        self.random.pick(triggers).expect("the table has triggers")
    }
}
