use std::collections::HashMap;

use crate::contract::{Marker, ToolCall};
use crate::rules::prelude::*;
use crate::scenario::ToolResult;
use crate::scenario::script::{ScriptedCall, TurnKind};

pub static RULE: Rule = Rule {
    id: "messages/pairing",
    level: Level::Error,
    title: "a tool call and its result are no longer a pair",
    harm: "The host drops the stray result or invents a failed one, so the agent redoes its \
        work. Where it does not repair the pair, the provider refuses the request.",
    help: "Keep or drop an assistant message together with all of its results, in order and with \
        their `isError`.",
    reason: "Providers require each call to be followed by its one result. Pairs go by position, \
        since some providers reuse ids.",
    wrong: "return { messages: messages.slice(cut), estimatedTokens };",
    right: r#"while (cut > 0 && messages[cut].role !== "user") cut -= 1;
return { messages: messages.slice(cut), estimatedTokens };"#,
    not_flagged: &[
        "Dropping a whole pair, stubbing a result's text, or renaming an id on both sides.",
        "Input that was already unpaired.",
        "Where the host repairs the pair, this is a warning.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

#[derive(Default)]
struct Pairing<'a> {
    pairs: Vec<(ToolCall<'a>, &'a Message)>,
    faults: Vec<(&'static str, &'static str)>,
}

const UNANSWERED: (&str, &str) = ("unanswered", "a tool call has lost its result");
const ORPHAN: (&str, &str) = ("orphan", "a tool result has lost its call");
const ANSWERED_TWICE: (&str, &str) = ("answered-twice", "a tool call has two results");
const DISPLACED: (&str, &str) =
    ("displaced", "another message stands between a tool call and its result");

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    let calls = scripted_calls(case);
    for assembly in case
        .assemblies
        .iter()
        .filter(|assembly| assembly.input.iter().any(|it| it.answers().is_some()))
    {
        ruling.exercised([assembly.index]);
        // A fork's history ends with the call that spawned it, which has no result yet.
        if assembly.is_untouched || matches!(assembly.turn.kind, TurnKind::Child { .. }) {
            continue;
        }
        let pairing = Pairing::of(assembly.output);
        if let Some((cause, what)) =
            pairing.faults.first().filter(|_| Pairing::of(assembly.input).faults.is_empty())
        {
            let is_repaired = assembly
                .request
                .is_none_or(|request| Pairing::of(&request.messages).faults.is_empty());
            let (level, sequel) = if is_repaired {
                (Level::Warning, "")
            } else {
                (Level::Error, ", and the provider gets it so")
            };
            ruling
                .flag(assembly.index, cause, format!("in the assembled context {what}{sequel}"))
                .at_level(level);
        }
        if let Some((cause, what)) = pairing
            .pairs
            .iter()
            .find_map(|(call, result)| falsified(&calls, assembly, call, result))
        {
            ruling
                .flag(assembly.index, cause, format!("in the assembled context {what}"))
                .at_level(Level::Warning);
        }
    }
}

impl<'a> Pairing<'a> {
    fn of(messages: &'a [Message]) -> Self {
        let mut pairing = Self::default();
        let (mut open, mut answered): (Vec<ToolCall<'a>>, Vec<&str>) = Default::default();
        let mut overdue: Vec<&str> = Vec::new();
        for message in
            messages.iter().filter(|it| it.role() != Role::Unknown && !it.is_failed_reply())
        {
            if message.role() != Role::ToolResult {
                overdue.extend(open.iter().filter_map(|call| call.id));
                (open, answered) = (message.tool_calls().collect(), Vec::new());
                continue;
            }
            let Some(id) = message.answers() else {
                pairing.faults.push(ORPHAN);
                continue;
            };
            if let Some(position) = open.iter().position(|call| call.id == Some(id)) {
                pairing.pairs.push((open.remove(position), message));
                answered.push(id);
            } else if let Some(position) = overdue.iter().rposition(|late| *late == id) {
                overdue.remove(position);
                pairing.faults.push(DISPLACED);
            } else {
                pairing.faults.push(if answered.contains(&id) { ANSWERED_TWICE } else { ORPHAN });
            }
        }
        pairing.faults.extend((!overdue.is_empty() || !open.is_empty()).then_some(UNANSWERED));
        pairing
    }
}

/// Maps the markers of each scripted call's arguments and result to that call. Leaves out markers
/// that are used in several turns.
fn scripted_calls<'a>(case: &Case<'a>) -> HashMap<Marker, &'a ScriptedCall> {
    let calls =
        case.script.turns.iter().flat_map(|turn| &turn.rounds).flat_map(|round| &round.calls);
    let marked = calls.flat_map(|call| {
        [call.input.marker, call.result.marker]
            .into_iter()
            .flatten()
            .map(move |marker| (marker, call))
    });
    marked.filter(|(marker, _)| case.is_said_once(*marker)).collect()
}

fn falsified(
    calls: &HashMap<Marker, &ScriptedCall>,
    assembly: &Assembly<'_>,
    call: &ToolCall<'_>,
    result: &Message,
) -> Option<(&'static str, &'static str)> {
    let query = js::text(&call.block["arguments"]["query"])?;
    let asked = *calls.get(&Marker::find_all(query).next()?.marker)?;
    let own = asked.result.marker?;
    let other = result
        .sightings()
        .iter()
        .filter_map(|sighting| calls.get(&sighting.marker)?.result.marker)
        .find(|marker| *marker != own);
    let says_failed = result.value()["isError"] == true;
    let what = match (asked.ends == ToolResult::Error, says_failed) {
        _ if other.is_some() && !result.mentions(own) => {
            ("swapped", "a tool call is answered with another call's result")
        }
        (false, true) => ("invented-error", "a tool call that succeeded is shown as failed"),
        (true, false) => ("error-lost", "a tool call that failed is shown as a success"),
        _ => return None,
    };
    (!assembly.input.contains(result)).then_some(what)
}
