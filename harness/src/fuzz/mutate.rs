//! Changes to a scenario's structure. They need not keep it legal: the search checks that.

use proptest::collection::vec;
use proptest::prelude::Strategy;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Dice;
use super::generate::{lifecycle, params};
use super::place::{texts_mut, turns_mut};
use crate::contract::Runtime;
use crate::scenario::{Scenario, ServiceChange, ServiceState, Step, Text, TextSpec, Turn};

const PROVIDERS: [&str; 5] = ["anthropic", "openai", "google", "openrouter", "ollama"];
const MODELS: [&str; 4] = ["claude-opus-4-5", "gpt-5.1", "gemini-2.5-pro", "qwen3:8b"];

/// What a mutation may draw on besides random numbers.
pub struct Stock<'a> {
    /// Another scenario of the corpus.
    pub donor: Option<&'a Scenario>,
    pub has_services: bool,
}

pub fn mutate(scenario: &mut Scenario, stock: &Stock<'_>, dice: &mut Dice) {
    let has_call = scenario.steps.iter().any(|step| matches!(step, Step::Call(_)));
    if has_call && dice.percent(75) {
        return mutate_calls(scenario, dice);
    }
    let count = scenario.steps.len();
    let (at, gap) = (dice.below(count), dice.below(count + 1));
    match dice.below(20) {
        0..=4 => scenario.steps.insert(gap, new_step(stock, dice)),
        5..=6 if count > 1 => drop(scenario.steps.remove(at)),
        7 => scenario.steps.insert(gap, scenario.steps[at].clone()),
        8 => scenario.steps.swap(at, dice.below(count)),
        9 => {
            let donated =
                stock.donor.map_or(&[][..], |donor| &donor.steps[dice.below(donor.steps.len())..]);
            scenario.steps.splice(gap..gap, donated.iter().take(1 + dice.below(3)).cloned());
        }
        10 => mutate_settings(scenario, dice),
        11..=12 => mutate_text(scenario, dice),
        13..=14 => {
            let rounds = turns_mut(scenario).flat_map(|turn| &mut turn.tools);
            dice.pick(rounds)
                .into_iter()
                .for_each(|round| mutate_field(round, lifecycle::round(), dice));
        }
        _ => match &mut scenario.steps[at] {
            Step::Turn(turn) => mutate_field(turn, lifecycle::turn(), dice),
            Step::Compact(compact) => mutate_field(compact, lifecycle::compact(), dice),
            step => *step = new_step(stock, dice),
        },
    }
}

/// Harm to a history shows only in a later turn, which coverage alone would not ask for.
pub fn end_with_plain_turn(scenario: &mut Scenario) {
    let session = turns_mut(scenario).last().and_then(|turn| turn.session.clone());
    let plain = Step::Turn(Turn { session, ..Turn::default() });
    if scenario.steps.last() != Some(&plain) {
        scenario.steps.push(plain);
    }
}

fn new_step(stock: &Stock<'_>, dice: &mut Dice) -> Step {
    if stock.has_services && dice.percent(10) {
        let is = if dice.percent(50) { ServiceState::Down } else { ServiceState::Up };
        return Step::Service(ServiceChange { name: None, is });
    }
    dice.draw(lifecycle::step())
}

fn mutate_settings(scenario: &mut Scenario, dice: &mut Dice) {
    match dice.below(9) {
        6 => scenario.hurried ^= true,
        7 => scenario.provider = dice.pick(PROVIDERS).map(String::from),
        8 => scenario.model = dice.pick(MODELS).map(String::from),
        0 => scenario.memory ^= true,
        1 => scenario.pruning ^= true,
        2 => {
            scenario.runtime = dice.pick([None, Some(Runtime::Codex), Some(Runtime::Cli)]).flatten()
        }
        _ => scenario.window = Some(dice.draw(lifecycle::window())),
    }
}

fn mutate_text(scenario: &mut Scenario, dice: &mut Dice) {
    let Some(text) = dice.pick(texts_mut(scenario, None)) else { return };
    *text = match dice.below(4) {
        0 => Text::Spec(TextSpec { words: dice.arbitrary(), ..TextSpec::default() }),
        1 => Text::Spec(TextSpec {
            words: dice.draw(lifecycle::words()),
            label: None,
            ..text.spec()
        }),
        _ => dice.draw(lifecycle::text()),
    };
}

/// Sets or clears one field. Only those that differ from their default are written, so the fields
/// of a few generated values are a fair choice among all, whatever fields the format gains.
fn mutate_field<T: Serialize + DeserializeOwned + std::fmt::Debug>(
    value: &mut T,
    strategy: impl Strategy<Value = T>,
    dice: &mut Dice,
) {
    let written = |value: &T| match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    };
    let mut fields = written(value);
    if let Some(name) = dice.pick(fields.keys().cloned()).filter(|_| dice.percent(25)) {
        fields.remove(&name);
    } else {
        let others: Map<_, _> = dice.draw(vec(strategy, 8)).iter().flat_map(written).collect();
        fields.extend(dice.pick(others));
    }
    if let Ok(changed) = serde_json::from_value(fields.into()) {
        *value = changed;
    }
}

fn mutate_calls(scenario: &mut Scenario, dice: &mut Dice) {
    let calls = scenario.steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Call(_)));
    let Some(at) = dice.pick(calls.map(|(at, _)| at)) else { return };
    match (dice.below(8), &mut scenario.steps[at]) {
        (0, step) => *step = Step::Call(dice.draw(params::call())),
        (1, _) => scenario.steps.insert(at + dice.below(2), Step::Call(dice.draw(params::call()))),
        (way, Step::Call(call)) => {
            if way < 5 {
                *call = params::unedited(call.method);
            }
            params::apply(call, dice.draw(params::edit(call.method)));
        }
        _ => {}
    }
}
