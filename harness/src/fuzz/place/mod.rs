//! Operand replacement: puts a value that the engine's code looks for into the field that it read.

mod hint;
mod numbers;
pub mod pattern;
mod words;

use serde_json::Value;

pub use self::hint::Hint;
pub use self::numbers::NumericField;
pub use self::words::{Field, Style};
use super::generate::params;
use crate::contract::Method;
use crate::scenario::script::Part;
use crate::scenario::{RawCall, Scenario, Step, Text, Turn};

/// One edit that may satisfy a comparison.
#[derive(Debug, Clone, PartialEq)]
pub enum Placement {
    Words { field: Field, style: Style, words: String },
    Number { field: NumericField, value: f64 },
    Parameter { method: Method, pointer: String, value: Value },
}

impl Placement {
    /// Edits every field of the placement's kind, or only the one at index `only`, modulo their
    /// count.
    pub fn apply(&self, scenario: &mut Scenario, only: Option<usize>) {
        match self {
            Self::Words { field, style, words } => field.put(scenario, *style, words, only),
            Self::Number { field, value } => field.set(scenario, *value),
            Self::Parameter { method, pointer, value } => {
                params::apply(call_of(scenario, *method), (pointer.clone(), Some(value.clone())));
            }
        }
    }
}

/// Returns the scenario's last raw call of a method. Adds one before the last step if there is
/// none.
fn call_of(scenario: &mut Scenario, method: Method) -> &mut RawCall {
    let steps = &mut scenario.steps;
    let found =
        steps.iter().rposition(|step| matches!(step, Step::Call(call) if call.method == method));
    let at = found.unwrap_or_else(|| {
        let at = steps.len().saturating_sub(1);
        steps.insert(at, Step::Call(params::unedited(method)));
        at
    });
    match &mut steps[at] {
        Step::Call(call) => call,
        _ => unreachable!("the step was found or made as a call"),
    }
}

pub fn turns_mut(scenario: &mut Scenario) -> impl Iterator<Item = &mut Turn> {
    scenario.steps.iter_mut().flat_map(|step| match step {
        Step::Turn(turn) => std::slice::from_mut(turn),
        Step::Together(turns) => turns.as_mut_slice(),
        _ => &mut [],
    })
}

/// Returns every text of a scenario, or those of one part.
pub fn texts_mut(scenario: &mut Scenario, only: Option<Part>) -> Vec<&mut Text> {
    let mut texts = Vec::new();
    for turn in turns_mut(scenario) {
        texts.extend([(Part::User, &mut turn.user), (Part::Reply, &mut turn.reply)]);
        for round in &mut turn.tools {
            texts.extend(round.says.as_mut().map(|says| (Part::Remark, says)));
            texts.extend([
                (Part::Arguments, &mut round.arguments),
                (Part::Result, &mut round.result),
            ]);
        }
        if let Some(spawn) = &mut turn.spawn {
            texts.extend([(Part::User, &mut spawn.task), (Part::Reply, &mut spawn.reply)]);
        }
    }
    texts
        .into_iter()
        .filter(|(part, _)| only.is_none_or(|only| only == *part))
        .map(|(_, text)| text)
        .collect()
}

/// Gives the first turn a tool call, if no turn has one.
pub fn ensure_round(scenario: &mut Scenario) {
    if turns_mut(scenario).all(|turn| turn.tools.is_empty()) {
        turns_mut(scenario).take(1).for_each(|turn| turn.tools.push(Default::default()));
    }
}
