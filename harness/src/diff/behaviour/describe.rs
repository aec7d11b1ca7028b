//! A difference in words, and its two sides in rows.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use similar::{Algorithm, DiffTag};

use super::align::{Kind, Presence};
use crate::contract::Method;
use crate::diff::content::Passage;
use crate::diff::outline::Subject;

/// How many rows are shown at each end of a long run of differing rows.
const RUN_ENDS: usize = 3;
const MAX_ROWS: usize = 60;
const MAX_CHARACTERS: usize = 300;
/// How much of a changed text is shown before its first difference.
const CONTEXT_CHARACTERS: usize = 60;
const MAX_FIELDS_IN_TITLE: usize = 3;

/// A message or a line, as each build has it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Row {
    pub kind: RowKind,
    pub old: Option<String>,
    pub new: Option<String>,
    /// How many rows this one stands for, if it shows none.
    pub folded: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RowKind {
    Kept,
    Changed,
    Dropped,
    Added,
}

impl Kind {
    pub fn title(self) -> String {
        let noun = self.subject.noun();
        match self.presence {
            Presence::Both => format!("{noun} differs"),
            Presence::OnlyOld => format!("only the old build leads to {noun}"),
            Presence::OnlyNew => format!("only the new build leads to {noun}"),
        }
    }
}

impl Subject {
    fn noun(self) -> String {
        match self {
            Self::Circumstance => "what was done to the engine".into(),
            Self::Failure(method) => format!("a failure of {}", callee(method)),
            Self::Decision => "a decision of the host".into(),
            Self::FailedTurn => "an error for the user".into(),
            Self::SummaryRequest => "a request to the summariser".into(),
            Self::Delegation => "a compaction that is left to the host".into(),
            Self::Rewrite => "a rewrite of the transcript".into(),
            Self::Edit(method) => format!("an edit of the messages given to {}", callee(method)),
            Self::Wait(method) => format!("a wait in {}", callee(method)),
            Self::Compaction => "a result of `compact`".into(),
            Self::Result(method) => format!("a result of {}", callee(method)),
            Self::Addition => "an addition to the system prompt".into(),
            Self::Request => "a request to the provider".into(),
            Self::Assembly => "a list of messages from `assemble`".into(),
            Self::Registration => "what the plugin registers".into(),
            Self::Declaration => "what the engine declares".into(),
            Self::Traffic => "what the engine sends to its services".into(),
            Self::Incidents => "what the plugin does beside its calls".into(),
        }
    }
}

fn callee(method: Method) -> String {
    match method {
        Method::Tool | Method::Hook => format!("a {method}"),
        _ => format!("`{method}`"),
    }
}

/// Returns the paths of the first fields that differ.
pub fn differing_fields(old: &[Passage], new: &[Passage]) -> Vec<String> {
    let (old, new) = (BTreeSet::from_iter(old), BTreeSet::from_iter(new));
    let fields = old.symmetric_difference(&new).filter(|it| it.details.is_empty());
    let paths = BTreeSet::from_iter(fields.map(|it| &it.label).filter(|it| !it.is_empty()));
    paths.into_iter().take(MAX_FIELDS_IN_TITLE).map(|it| excerpt(it, 0)).collect()
}

pub fn rows(old: &[Passage], new: &[Passage]) -> Vec<Row> {
    let mut rows = Vec::new();
    for run in similar::capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, before, after) = run.as_tag_tuple();
        let (before, after) = (&old[before], &new[after]);
        let row = |index: usize| Row::of(before.get(index), after.get(index));
        let length = before.len().max(after.len());
        let ends = if tag == DiffTag::Equal { 1 } else { RUN_ENDS };
        if length > 2 * ends + 1 {
            let fold = Row { old: None, new: None, folded: length - 2 * ends, ..row(length / 2) };
            rows.extend((0..ends).map(row).chain([fold]).chain((length - ends..length).map(row)));
        } else {
            rows.extend((0..length).map(row));
        }
    }
    rows.truncate(MAX_ROWS);
    rows
}

impl Row {
    fn of(old: Option<&Passage>, new: Option<&Passage>) -> Self {
        let kind = match (old, new) {
            _ if old == new => RowKind::Kept,
            (Some(_), Some(_)) => RowKind::Changed,
            (Some(_), None) => RowKind::Dropped,
            (None, _) => RowKind::Added,
        };
        let changed = old.zip(new).filter(|_| kind == RowKind::Changed);
        let shows_details =
            changed.is_some_and(|(a, b)| (&a.label, &a.text) == (&b.label, &b.text));
        let text = |it: &Passage| if shows_details { it.details.clone() } else { it.text.clone() };
        let shared = changed.map_or(0, |(old, new)| {
            text(old).chars().zip(text(new).chars()).take_while(|(a, b)| a == b).count()
        });
        let show = |it: &Passage| {
            let colon = if it.label.is_empty() { "" } else { ": " };
            let skipped = shared.saturating_sub(CONTEXT_CHARACTERS);
            excerpt(&it.label, 0) + colon + &excerpt(&text(it), skipped)
        };
        Self { kind, old: old.map(show), new: new.map(show), folded: 0 }
    }
}

fn excerpt(text: &str, skipped: usize) -> String {
    let mut rest = text.chars().skip(skipped);
    let shown: String = rest.by_ref().take(MAX_CHARACTERS).collect();
    let dots = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{shown}{}", dots(skipped > 0), dots(rest.next().is_some()))
}
