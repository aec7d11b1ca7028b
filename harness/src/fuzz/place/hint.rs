//! Traces the operands of a comparison back to the scenario fields that they came from.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::words::{Field, Style};
use super::{NumericField, Placement, pattern};
use crate::contract::{Marker, Method, js};
use crate::engine::Operands;
use crate::fuzz::Random;
use crate::fuzz::generate::params;
use crate::scenario::keys::split_name;
use crate::scenario::{DEFAULT_PROVIDER, Scenario, Step};
use crate::trace::Trace;

const MAX_PARAMETERS: usize = 3;
const MAX_WORDS: usize = 120;
/// The most messages of a call that are searched for a value.
const MAX_MESSAGES: usize = 4;

/// Matches a nonce, a UUID, a hash or a time. These differ in the next execution.
static VOLATILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9a-f]{8}|[0-9]{6}").expect("the pattern is valid"));

/// A value that the engine compared its input with, and where that input came from.
#[derive(Debug, Clone)]
pub struct Hint {
    pub site: u32,
    pub wanted: Value,
    /// For numbers, the wanted value minus the value that the engine saw.
    pub gap: Option<f64>,
    /// Whether the wanted value is taken to be a constant in the code, and not part of the input.
    pub is_constant: bool,
    /// The fields that a string may have come from.
    pub fields: Vec<Field>,
    /// The parameters that held the value.
    parameters: Vec<(Method, String)>,
}

/// Maps each short string and number to the call parameters that held it in a trace.
type Origins = HashMap<String, Vec<(Method, String)>>;

impl Hint {
    pub fn all(operands: &[&Operands], scenario: &Scenario, trace: &Trace) -> Vec<Self> {
        let origins = origins(trace);
        let nonce = format!("{:06}", trace.script.nonce);
        let hint = |pair: &Operands| Self {
            site: pair.site,
            wanted: pair.wanted.clone(),
            gap: Self::gap(pair),
            is_constant: pair.constant || !pair.wanted.is_number(),
            fields: pair
                .seen
                .as_str()
                .map(|seen| fields(seen, &nonce, scenario, trace))
                .unwrap_or_default(),
            parameters: origins.get(&pair.seen.to_string()).cloned().unwrap_or_default(),
        };
        operands.iter().copied().filter(|pair| is_worth_placing(pair, &origins)).map(hint).collect()
    }

    pub fn gap(pair: &Operands) -> Option<f64> {
        Some(pair.wanted.as_f64()? - pair.seen.as_f64()?)
    }

    /// Returns the field that controls the compared number, if the engine took that number directly
    /// from a parameter.
    pub fn field(&self) -> Option<NumericField> {
        self.parameters.iter().find_map(|(_, pointer)| match pointer.rsplit('/').next()? {
            "tokenBudget" | "promptTokenBudget" => Some(NumericField::Window),
            "currentTokenCount" => Some(NumericField::Usage),
            "ttlMs" => Some(NumericField::Lifetime),
            _ => None,
        })
    }

    /// Returns the edits that are worth trying. With `raw`, they include edits of call parameters.
    pub fn placements(
        &self,
        scenario: &Scenario,
        raw: bool,
        random: &mut Random,
    ) -> Vec<Placement> {
        let value = match self.wanted["pattern"].as_str() {
            Some(source) => pattern::example(source, random).map_or(Value::Null, Value::from),
            None => self.wanted.clone(),
        };
        let mut placements = match &value {
            Value::String(words) => self.place_words(words),
            Value::Number(number) => {
                self.place_number(number.as_f64().unwrap_or_default(), scenario)
            }
            _ => return Vec::new(),
        };
        // A path is never put in a parameter, because the engine would write to it.
        let is_path =
            value.as_str().is_some_and(|text| text.contains("..") || text.starts_with(['/', '~']));
        if raw && !is_path {
            let parameters = if self.parameters.is_empty() {
                any_parameter(scenario, random)
            } else {
                self.parameters.clone()
            };
            // `<` and `>` need a number just beyond the one that they compare with.
            let past = self.gap.zip(value.as_i64()).map(|(gap, at)| at + gap.signum() as i64);
            for (method, pointer) in parameters {
                let place =
                    |value| Placement::Parameter { method, pointer: pointer.clone(), value };
                placements
                    .extend([value.clone()].into_iter().chain(past.map(Value::from)).map(place));
            }
        }
        placements
    }

    fn place_words(&self, words: &str) -> Vec<Placement> {
        let place = |field, style| Placement::Words { field, style, words: words.into() };
        // A value found in no field and no parameter is missing or derived, so every field is
        // tried.
        if self.fields.is_empty() && self.parameters.is_empty() {
            let anywhere = Field::ALL.map(|field| place(field, Style::Whole));
            return [place(Field::Texts(None), Style::Before)]
                .into_iter()
                .chain(anywhere)
                .collect();
        }
        let styled = |field: &Field| match *field {
            // Markers are kept where possible, since the rules follow texts by them.
            Field::Texts(_) => vec![
                place(*field, Style::Whole),
                place(Field::Texts(None), Style::After),
                place(Field::Texts(None), Style::Before),
            ],
            field => Style::ALL.map(|style| place(field, style)).to_vec(),
        };
        self.fields.iter().flat_map(styled).collect()
    }

    fn place_number(&self, wanted: f64, scenario: &Scenario) -> Vec<Placement> {
        let guess = |field: NumericField| {
            let moved = field.get(scenario).zip(self.gap).map(|(now, gap)| now + gap);
            Placement::Number { field, value: moved.filter(|moved| *moved > 0.0).unwrap_or(wanted) }
        };
        if wanted < 2.0 {
            Vec::new()
        } else {
            NumericField::toward(wanted, scenario).into_iter().map(guess).collect()
        }
    }
}

fn is_worth_placing(pair: &Operands, origins: &Origins) -> bool {
    match &pair.wanted {
        Value::String(words) => {
            let is_our_own =
                origins.contains_key(&pair.wanted.to_string()) && VOLATILE.is_match(words);
            (1..=MAX_WORDS).contains(&words.len())
                && Marker::find_all(words).next().is_none()
                && !is_our_own
        }
        Value::Number(number) => number.as_f64().is_some_and(|number| number.abs() < 1e10),
        _ => true,
    }
}

fn fields(seen: &str, nonce: &str, scenario: &Scenario, trace: &Trace) -> Vec<Field> {
    let script = &trace.script;
    let lower = seen.to_lowercase();
    let holds = |value: &str| !value.is_empty() && lower.contains(&value.to_lowercase());
    if let Some(found) = Marker::find_all(seen).next() {
        return vec![Field::Texts(script.block(found.marker).map(|block| block.part))];
    }
    let calls = || script.turns.iter().flat_map(|turn| &turn.rounds).flat_map(|round| &round.calls);
    let said = script.turns.iter().flat_map(|turn| [&turn.user, &turn.reply]);
    let mut said = said.chain(calls().flat_map(|call| [&call.input, &call.result]));
    let agents = script.turns.iter().map(|turn| split_name(&turn.session).0);
    let models = trace.calls().find_map(|(_, call)| call.params.value["model"].as_str());
    let is_instructed = |step: &Step| matches!(step, Step::Compact(it) if it.instructions.as_deref().is_some_and(holds));
    let sources = [
        (Field::Texts(None), seen.len() > 1 && said.any(|said| said.text.starts_with(seen))),
        (Field::ToolName, calls().any(|call| call.name.eq_ignore_ascii_case(seen))),
        (
            Field::Arguments,
            holds("notes.txt") || calls().any(|call| call.with.values().any(|text| holds(text))),
        ),
        (Field::Session, holds(&format!("-{nonce}"))),
        (Field::Agent, agents.into_iter().any(|agent| agent == seen)),
        (Field::Provider, holds(scenario.provider.as_deref().unwrap_or(DEFAULT_PROVIDER))),
        (Field::Instructions, scenario.steps.iter().any(is_instructed)),
        (
            Field::Model,
            models.into_iter().any(|model| {
                model.eq_ignore_ascii_case(seen) || lower.ends_with(&format!("/{model}"))
            }),
        ),
    ];
    sources.into_iter().filter_map(|(field, is_source)| is_source.then_some(field)).collect()
}

fn origins(trace: &Trace) -> Origins {
    let mut origins = Origins::new();
    let mut calls: Vec<_> = trace.calls().map(|(_, call)| call).collect();
    calls.retain(|call| !matches!(call.method, Method::Hook | Method::Tool | Method::Rollback));
    calls.sort_by_key(|call| !call.raw);
    for call in calls {
        let mut note = |pointer: &str, value: &Value| {
            let places = origins.entry(value.to_string()).or_default();
            let is_path = ["File", "Path", "Dir"].iter().any(|ending| pointer.ends_with(ending));
            let place = (call.method, pointer.to_owned());
            if !is_path && places.len() < MAX_PARAMETERS && !places.contains(&place) {
                places.push(place);
            }
        };
        each_leaf(&call.params.value, "", &mut note);
        for (index, message) in call.params.messages().iter().take(MAX_MESSAGES).enumerate() {
            each_leaf(message.value(), &format!("/messages/{index}"), &mut note);
        }
    }
    origins
}

fn each_leaf(value: &Value, pointer: &str, visit: &mut impl FnMut(&str, &Value)) {
    match value {
        Value::Object(fields) if js::tag(value).is_none() => {
            fields
                .iter()
                .for_each(|(key, field)| each_leaf(field, &format!("{pointer}/{key}"), visit));
        }
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| each_leaf(item, &format!("{pointer}/{at}"), visit));
        }
        Value::String(text) if text.len() <= MAX_WORDS => visit(pointer, value),
        Value::Number(_) => visit(pointer, value),
        _ => {}
    }
}

fn any_parameter(scenario: &Scenario, random: &mut Random) -> Vec<(Method, String)> {
    let methods = scenario.steps.iter().filter_map(|step| match step {
        Step::Call(call) => Some(call.method),
        _ => None,
    });
    let fields = methods.flat_map(|method| params::open_fields(method).map(move |at| (method, at)));
    random.pick(fields).into_iter().collect()
}
