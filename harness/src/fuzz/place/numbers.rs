//! The numbers in a scenario that a search can change. An engine mostly sees a derived
//! value, such as a budget or a length, so the search changes a field and measures the effect on the
//! comparison.

use super::{ensure_round, texts_mut, turns_mut};
use crate::scenario::script::Part;
use crate::scenario::{DEFAULT_WINDOW, Scenario, Step, Text, TextSpec, Turn};

const PADDING: char = '~';
const MAX_PADDING: u32 = 20_000;
const MAX_COUNT: f64 = 150.0;
const MAX_COPIES: u32 = 10;
const PARTS: [Part; 3] = [Part::User, Part::Result, Part::Reply];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NumericField {
    Window,
    Usage,
    Lifetime,
    /// The filler of the first text of a part.
    Tokens(Part),
    /// Single characters added to the first text of a part, for an exact length.
    Padding(Part),
    /// How often the first turn is repeated.
    Turns,
    Rounds,
    Parallel,
    /// How many extra sessions there are.
    Sessions,
    /// How many times in a row the step at this index occurs.
    Copies(usize),
}

impl NumericField {
    /// Returns the fields that could move a number to `wanted`.
    pub fn toward(wanted: f64, scenario: &Scenario) -> Vec<Self> {
        let mut fields = Vec::new();
        if wanted > MAX_COUNT {
            fields.extend([Self::Window, Self::Usage, Self::Lifetime]);
            fields.extend(PARTS.map(Self::Tokens));
        } else {
            fields.extend([Self::Turns, Self::Rounds, Self::Parallel]);
        }
        if wanted <= f64::from(MAX_COPIES) {
            let is_event = |at: &usize| !matches!(&scenario.steps[*at], Step::Turn(turn) if turn.fail.is_none() && turn.commit.is_none() && turn.spawn.is_none());
            fields.extend(
                (0..scenario.steps.len())
                    .filter(is_event)
                    .map(Self::Copies)
                    .chain([Self::Sessions]),
            );
        } else if wanted <= f64::from(MAX_PADDING) {
            fields.extend(PARTS.map(Self::Padding));
        }
        fields
    }

    /// Returns the field's value, or `None` if the scenario does not set it.
    pub fn get(self, scenario: &Scenario) -> Option<f64> {
        let scenario = &mut scenario.clone();
        let spec = |scenario, part| texts_mut(scenario, Some(part)).first().map(|text| text.spec());
        let round = |scenario| turns_mut(scenario).find_map(|turn| turn.tools.first().cloned());
        let value = match self {
            Self::Window => scenario.window.unwrap_or(DEFAULT_WINDOW),
            Self::Usage => turns_mut(scenario).find_map(|turn| turn.usage)?,
            Self::Lifetime => turns_mut(scenario).find_map(|turn| turn.spawn.as_ref()?.ttl_ms)?,
            Self::Tokens(part) => spec(scenario, part)?.tokens,
            Self::Padding(part) => spec(scenario, part)?.words.matches(PADDING).count() as u32,
            Self::Turns => turns_mut(scenario).next()?.times.unwrap_or(1),
            Self::Rounds => round(scenario)?.times.unwrap_or(1),
            Self::Parallel => round(scenario)?.parallel.unwrap_or(1),
            Self::Sessions => 0,
            Self::Copies(_) => 1,
        };
        Some(value.into())
    }

    pub fn set(self, scenario: &mut Scenario, value: f64) {
        let value = value.round() as u32;
        let count = (value > 1).then_some(value);
        if matches!(
            self,
            Self::Rounds
                | Self::Parallel
                | Self::Tokens(Part::Result)
                | Self::Padding(Part::Result)
        ) {
            ensure_round(scenario);
        }
        let first_round = |scenario| turns_mut(scenario).flat_map(|turn| &mut turn.tools).take(1);
        match self {
            Self::Window => {
                scenario.window = Some(value);
                scenario.steps.retain(|step| !matches!(step, Step::Window(_)));
            }
            Self::Usage => turns_mut(scenario).for_each(|turn| turn.usage = Some(value)),
            Self::Lifetime => turns_mut(scenario)
                .filter_map(|turn| turn.spawn.as_mut())
                .for_each(|spawn| spawn.ttl_ms = Some(value)),
            Self::Tokens(part) => {
                edit_first(scenario, part, |spec| TextSpec { tokens: value, bare: false, ..spec })
            }
            Self::Padding(part) => edit_first(scenario, part, |spec| {
                let padding = PADDING.to_string().repeat(value.min(MAX_PADDING) as usize);
                TextSpec { words: spec.words.replace(PADDING, "") + &padding, ..spec }
            }),
            Self::Turns => turns_mut(scenario).take(1).for_each(|turn| turn.times = count),
            Self::Rounds => first_round(scenario).for_each(|round| round.times = count),
            Self::Parallel => first_round(scenario).for_each(|round| round.parallel = count),
            Self::Sessions => {
                let turn =
                    |number| Turn { session: Some(format!("chat{number}")), ..Turn::default() };
                scenario
                    .steps
                    .insert(0, Step::Together((0..value.clamp(1, MAX_COPIES)).map(turn).collect()));
            }
            Self::Copies(at) => {
                if let Some(step) = scenario.steps.get(at).cloned() {
                    scenario
                        .steps
                        .splice(at..at, vec![step; value.clamp(1, MAX_COPIES) as usize - 1]);
                }
            }
        }
    }
}

fn edit_first(scenario: &mut Scenario, part: Part, edit: impl FnOnce(TextSpec) -> TextSpec) {
    if let Some(text) = texts_mut(scenario, Some(part)).into_iter().next() {
        *text = Text::Spec(TextSpec { label: None, ..edit(text.spec()) });
    }
}
