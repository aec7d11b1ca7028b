//! Mutations of a scenario's structure. The result may be illegal, which the search checks.

use proptest::collection::vec;
use proptest::prelude::Strategy;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Random;
use super::generate::{lifecycle, params};
use super::place::{Field, Style, ensure_round, texts_mut, turns_mut};
use crate::contract::Runtime;
use crate::dimensions::{self, Effect, prefix_texts};
use crate::scenario::{Compact, Scenario, Step, Text, TextSpec, ToolResult, Turn};

/// The inputs of a mutation, besides random numbers.
pub struct MutationInputs<'a> {
    /// Another scenario of the corpus.
    pub donor: Option<&'a Scenario>,
    pub has_services: bool,
    /// The sets of options to vary.
    pub options: &'a [Map<String, Value>],
}

pub fn mutate(scenario: &mut Scenario, inputs: &MutationInputs<'_>, random: &mut Random) {
    let has_call = scenario.steps.iter().any(|step| matches!(step, Step::Call(_)));
    if has_call && random.percent(75) {
        return mutate_calls(scenario, random);
    }
    let count = scenario.steps.len();
    let (at, gap) = (random.below(count), random.below(count + 1));
    match random.below(27) {
        0..=4 => scenario.steps.insert(gap, random.draw(lifecycle::step())),
        5..=6 if count > 1 => drop(scenario.steps.remove(at)),
        7 => scenario.steps.insert(gap, scenario.steps[at].clone()),
        8 => scenario.steps.swap(at, random.below(count)),
        9 => {
            let donated = inputs
                .donor
                .map_or(&[][..], |donor| &donor.steps[random.below(donor.steps.len())..]);
            scenario.steps.splice(gap..gap, donated.iter().take(1 + random.below(3)).cloned());
        }
        10 => mutate_settings(scenario, inputs, random),
        11..=12 => mutate_text(scenario, random),
        13..=14 => {
            let rounds = turns_mut(scenario).flat_map(|turn| &mut turn.tools);
            random
                .pick(rounds)
                .into_iter()
                .for_each(|round| mutate_field(round, lifecycle::round(), random));
        }
        15 => use_every_block(scenario),
        16 => use_every_awkward_word(scenario, random),
        17..=21 => add_value(scenario, inputs, random),
        _ => match &mut scenario.steps[at] {
            Step::Turn(turn) => mutate_field(turn, lifecycle::turn(), random),
            Step::Compact(compact) => mutate_field(compact, lifecycle::compact(), random),
            step => *step = random.draw(lifecycle::step()),
        },
    }
}

/// Adds a plain turn at the end, unless one is there. Damage to a history shows only in a later
/// turn, which coverage guidance alone would not add.
pub fn end_with_plain_turn(scenario: &mut Scenario) {
    let session = turns_mut(scenario).last().and_then(|turn| turn.session.clone());
    let plain = Step::Turn(Turn { session, ..Turn::default() });
    if scenario.steps.last() != Some(&plain) {
        scenario.steps.push(plain);
    }
}

/// Gives one of the texts a size of 100 to 12,800 tokens. Each doubling is as likely as the others.
pub fn resize_text(scenario: &mut Scenario, random: &mut Random) {
    let Some(text) = random.pick(texts_mut(scenario, None)) else { return };
    let least = 100 << random.below(7);
    *text = Text::Spec(TextSpec { tokens: (least + random.below(least)) as u32, ..text.spec() });
}

/// Gives the scenario a value of any dimension, at a random place.
fn add_value(scenario: &mut Scenario, inputs: &MutationInputs<'_>, random: &mut Random) {
    let values = dimensions::values().filter(|it| inputs.has_services || !it.needs_service());
    let effect = random.pick(values).expect("the table has values").effect;
    let ordinary = Turn::default();
    let steps = match effect {
        Effect::Setting(change) => return change(scenario),
        Effect::Shape(change) => {
            return random.pick(turns_mut(scenario)).into_iter().for_each(change);
        }
        Effect::Text(words, of) => {
            return random
                .pick(turns_mut(scenario))
                .into_iter()
                .for_each(|it| prefix_texts(it, &words(), of));
        }
        Effect::Event(steps) | Effect::Ending(steps) | Effect::Trigger(steps) => steps(ordinary),
        Effect::Model(mode) => mode.during(vec![Step::Compact(Compact::default())]),
        Effect::Service(state) => state.during(ordinary),
    };
    // At the end, an event extends the sequence for which the parent was kept.
    let count = scenario.steps.len();
    let gap = if random.percent(50) { count.saturating_sub(1) } else { random.below(count + 1) };
    scenario.steps.splice(gap..gap, steps);
}

fn mutate_settings(scenario: &mut Scenario, inputs: &MutationInputs<'_>, random: &mut Random) {
    match random.below(6) {
        0 => {
            scenario.runtime =
                random.pick([None, Some(Runtime::Codex), Some(Runtime::Cli)]).flatten()
        }
        1 => scenario.varied_options = random.pick(inputs.options).cloned().unwrap_or_default(),
        _ => scenario.window = Some(random.draw(lifecycle::window())),
    }
}

/// Gives the turns reasoning, images, remarks and parallel calls, all at once. One field at a time,
/// a fault that needs several of them would take thousands of cases.
fn use_every_block(scenario: &mut Scenario) {
    ensure_round(scenario);
    for turn in turns_mut(scenario) {
        (turn.reasoning, turn.image) = (true, true);
        for round in &mut turn.tools {
            (round.ends, round.progress) = (ToolResult::Image, true);
            round.parallel.get_or_insert(2);
            round.says.get_or_insert_default();
        }
    }
}

fn use_every_awkward_word(scenario: &mut Scenario, random: &mut Random) {
    let field = random.one_of(&[Field::Texts(None), Field::Arguments, Field::Instructions]);
    field.put(scenario, Style::After, &lifecycle::every_awkward_word(), None);
}

fn mutate_text(scenario: &mut Scenario, random: &mut Random) {
    let Some(text) = random.pick(texts_mut(scenario, None)) else { return };
    *text = match random.below(4) {
        0 => Text::Spec(TextSpec { words: random.arbitrary(), ..TextSpec::default() }),
        1 => Text::Spec(TextSpec {
            words: random.draw(lifecycle::words()),
            label: None,
            ..text.spec()
        }),
        _ => random.draw(lifecycle::text()),
    };
}

/// Sets or clears one random field. Serialisation writes only the fields that differ from their
/// default, so a few generated values give a fair choice of fields, including any that the format
/// gains later.
fn mutate_field<T: Serialize + DeserializeOwned + std::fmt::Debug>(
    value: &mut T,
    strategy: impl Strategy<Value = T>,
    random: &mut Random,
) {
    let written = |value: &T| match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    };
    let mut fields = written(value);
    if let Some(name) = random.pick(fields.keys().cloned()).filter(|_| random.percent(25)) {
        fields.remove(&name);
    } else {
        let others: Map<_, _> = random.draw(vec(strategy, 8)).iter().flat_map(written).collect();
        fields.extend(random.pick(others));
    }
    if let Ok(changed) = serde_json::from_value(fields.into()) {
        *value = changed;
    }
}

fn mutate_calls(scenario: &mut Scenario, random: &mut Random) {
    let calls = scenario.steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Call(_)));
    let Some(at) = random.pick(calls.map(|(at, _)| at)) else { return };
    match (random.below(8), &mut scenario.steps[at]) {
        (0, step) => *step = Step::Call(random.draw(params::call())),
        (1, _) => {
            scenario.steps.insert(at + random.below(2), Step::Call(random.draw(params::call())))
        }
        (way, Step::Call(call)) => {
            if way < 5 {
                *call = params::unedited(call.method);
            }
            params::apply(call, random.draw(params::edit(call.method)));
        }
        _ => {}
    }
}
