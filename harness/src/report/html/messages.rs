//! The messages that went into an assembly, beside those that came out.

use serde::Serialize;
use similar::{Algorithm, DiffTag};

use super::{quote, quote_labelled};
use crate::check::{Finding, Report};
use crate::contract::{Message, Method, js, tokens};
use crate::scenario::script::Script;
use crate::trace::{Call, Event, Kind};

/// How many messages are shown at each end of a long run of rows with the same kind of change.
const RUN_ENDS: usize = 3;
const MOST_CHARACTERS: usize = 240;

#[derive(Serialize)]
pub struct Comparison {
    /// The step's number, from 1.
    step: usize,
    went_in: usize,
    came_out: usize,
    addition: Option<String>,
    rows: Vec<Row>,
}

#[derive(Default, Serialize)]
struct Row {
    change: &'static str,
    before: Option<Card>,
    after: Option<Card>,
    /// How many messages the row stands for, if it shows none.
    folded: usize,
}

#[derive(Serialize)]
struct Card {
    role: String,
    tokens: u64,
    text: String,
}

/// Compares the input and output of the last assembly up to the finding or, if there is none, of
/// the first after it.
pub fn of(report: &Report, finding: &Finding) -> Option<Comparison> {
    let (events, script) = (&finding.trace.events, &finding.trace.script);
    let (until, after) =
        events.split_at(finding.event.map_or(0, |index| events.len().min(index + 1)));
    let (step, call) = until.iter().rev().chain(after).find_map(assembly)?;
    let (before, after) =
        (call.params.messages(), call.returned().map_or(&[][..], |it| it.messages()));
    let addition = call.returned().and_then(|it| js::text(&it.value["systemPromptAddition"]));
    Some(Comparison {
        step: step + 1,
        went_in: before.len(),
        came_out: after.len(),
        addition: addition.map(|text| quote_labelled(report, script, text, MOST_CHARACTERS * 4)),
        rows: aligned(report, script, before, after),
    })
}

fn assembly(event: &Event) -> Option<(usize, &Call)> {
    match &event.kind {
        Kind::Call(call) if call.method == Method::Assemble => Some((event.step, call)),
        _ => None,
    }
}

fn aligned(report: &Report, script: &Script, before: &[Message], after: &[Message]) -> Vec<Row> {
    let keys = |messages: &[Message]| -> Vec<_> {
        messages.iter().map(|it| (role(it), it.text())).collect()
    };
    let mut rows = Vec::new();
    for run in similar::capture_diff_slices(Algorithm::Myers, &keys(before), &keys(after)) {
        let (tag, old, new) = run.as_tag_tuple();
        let (old, new) = (&before[old], &after[new]);
        let row = |index: usize| Row {
            change: match (tag, old.get(index), new.get(index)) {
                (DiffTag::Equal, ..) => "kept",
                (_, Some(_), Some(_)) => "changed",
                (_, Some(_), None) => "dropped",
                (_, None, _) => "added",
            },
            before: old.get(index).map(|message| card(report, script, message)),
            after: new.get(index).map(|message| card(report, script, message)),
            folded: 0,
        };
        let length = old.len().max(new.len());
        if length > 2 * RUN_ENDS + 1 {
            let fold = Row {
                change: row(length / 2).change,
                folded: length - 2 * RUN_ENDS,
                ..Row::default()
            };
            rows.extend(
                (0..RUN_ENDS).map(row).chain([fold]).chain((length - RUN_ENDS..length).map(row)),
            );
        } else {
            rows.extend((0..length).map(row));
        }
    }
    rows
}

fn card(report: &Report, script: &Script, message: &Message) -> Card {
    Card {
        role: quote(report, &role(message), 40),
        tokens: tokens::low(std::slice::from_ref(message), ""),
        text: quote_labelled(report, script, &message.text(), MOST_CHARACTERS),
    }
}

fn role(message: &Message) -> String {
    js::text(&message.value()["role"]).unwrap_or("no role").into()
}
