//! The fields of a scenario that can hold a string.

use super::{ensure_round, texts_mut, turns_mut};
use crate::fuzz::generate::lifecycle::ARGUMENT_NAMES;
use crate::scenario::script::{Part, session_name};
use crate::scenario::{Compact, Scenario, Step, Text, TextSpec};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// The texts of one part of a turn, or of all.
    Texts(Option<Part>),
    ToolName,
    /// The named arguments of tool calls.
    Arguments,
    Session,
    Agent,
    Instructions,
    Model,
    Provider,
}

/// Whether new words go before, after or in place of a field's words. In a text, all words come
/// before the marker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Before,
    After,
    Whole,
}

impl Field {
    pub const ALL: [Self; 8] = [
        Self::Texts(None),
        Self::ToolName,
        Self::Arguments,
        Self::Session,
        Self::Agent,
        Self::Instructions,
        Self::Model,
        Self::Provider,
    ];

    pub fn put(self, scenario: &mut Scenario, style: Style, words: &str, only: Option<usize>) {
        if matches!(self, Self::ToolName | Self::Arguments) {
            ensure_round(scenario);
        }
        let edit = |field: &mut Option<String>, default: &str, gap: &str| {
            *field = Some(style.join(field.as_deref().unwrap_or(default), gap, words));
        };
        match self {
            Self::Texts(part) => all_or_one(texts_mut(scenario, part), only).for_each(|text| {
                let spec = text.spec();
                let words = style.join(&spec.words, " ", words);
                *text = Text::Spec(match style {
                    Style::Whole => TextSpec { words, bare: true, ..TextSpec::default() },
                    _ => TextSpec { words, label: None, ..spec },
                });
            }),
            Self::ToolName => {
                all_or_one(turns_mut(scenario).flat_map(|turn| &mut turn.tools), only)
                    .for_each(|round| edit(&mut round.name, "read", ""))
            }
            Self::Arguments => {
                for round in turns_mut(scenario).flat_map(|turn| &mut turn.tools) {
                    for name in all_or_one(ARGUMENT_NAMES, only) {
                        let text = round.with.entry(name.into()).or_default();
                        *text = style.join(text, " ", words);
                    }
                }
            }
            Self::Session => rename_session(scenario, only, |old| session_with(old, style, words)),
            Self::Agent => {
                rename_session(scenario, only, |old| format!("{words}/{}", split(old).1))
            }
            Self::Instructions => {
                all_or_one(compactions(scenario), only)
                    .for_each(|compact| edit(&mut compact.instructions, "", " "));
            }
            Self::Model => edit(&mut scenario.model, "", "-"),
            Self::Provider => edit(&mut scenario.provider, "", "-"),
        }
    }
}

impl Style {
    pub const ALL: [Self; 3] = [Self::Whole, Self::After, Self::Before];

    fn join(self, old: &str, gap: &str, new: &str) -> String {
        match self {
            Self::Before if !old.is_empty() => [new, gap, old].concat(),
            Self::After if !old.is_empty() => [old, gap, new].concat(),
            _ => new.to_owned(),
        }
    }
}

fn all_or_one<T>(
    items: impl IntoIterator<Item = T>,
    only: Option<usize>,
) -> impl Iterator<Item = T> {
    let items: Vec<T> = items.into_iter().collect();
    let only = only.map(|only| only % items.len().max(1));
    items
        .into_iter()
        .enumerate()
        .filter(move |(at, _)| only.is_none_or(|only| only == *at))
        .map(|(_, item)| item)
}

/// Returns the manual compactions. One is added before the last step if there is none.
fn compactions(scenario: &mut Scenario) -> impl Iterator<Item = &mut Compact> {
    if !scenario.steps.iter().any(|step| matches!(step, Step::Compact(_))) {
        let session = turns_mut(scenario).next().and_then(|turn| turn.session.clone());
        let at = scenario.steps.len().saturating_sub(1).max(1).min(scenario.steps.len());
        scenario.steps.insert(at, Step::Compact(Compact { session, ..Compact::default() }));
    }
    scenario.steps.iter_mut().filter_map(|step| match step {
        Step::Compact(compact) => Some(compact),
        _ => None,
    })
}

/// Splits a session's name into the agent with its slash, which may be empty, and the rest.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.find('/').map_or(0, |slash| slash + 1))
}

/// Returns a session name whose key, `agent:AGENT:NAME`, contains the words.
fn session_with(old: &str, style: Style, words: &str) -> String {
    let (agent, rest) = split(old);
    let words = words.trim_matches(':');
    match words.strip_prefix("agent:").map(|key| key.split_once(':').unwrap_or((key, rest))) {
        Some((agent, rest)) => format!("{agent}/{rest}"),
        None if style == Style::Before => format!("{agent}{words}:{rest}"),
        None => format!("{agent}{}:1", style.join(rest, ":", words)),
    }
}

/// Renames the first session, or another, in every step that names it.
fn rename_session(scenario: &mut Scenario, which: Option<usize>, rename: impl Fn(&str) -> String) {
    let mut fields: Vec<&mut Option<String>> = Vec::new();
    for step in &mut scenario.steps {
        match step {
            Step::Turn(turn) => fields.push(&mut turn.session),
            Step::Together(turns) => fields.extend(turns.iter_mut().map(|turn| &mut turn.session)),
            Step::Compact(compact) => fields.push(&mut compact.session),
            Step::Reset(reset) => fields.push(&mut reset.session),
            Step::Recall(probe) | Step::Redeliver(probe) => fields.push(&mut probe.session),
            Step::Call(call) => fields.push(&mut call.session),
            _ => {}
        }
    }
    let chosen = fields.get(which.unwrap_or(0) % fields.len().max(1));
    let Some(old) = chosen.map(|field| session_name(field.as_ref()).to_owned()) else { return };
    for field in fields.into_iter().filter(|field| session_name(field.as_ref()) == old) {
        *field = Some(rename(&old));
    }
}
