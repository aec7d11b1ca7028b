use super::{MessageRule, changes};
use crate::contract::ToolCall;
use crate::rules::prelude::*;
use crate::scenario::script::{Part, TurnKind};

pub static RULE: Rule = Rule {
    id: "messages/pairing",
    level: Level::Error,
    title: "a tool call and its result are no longer a pair",
    harm: "The host drops the stray result or invents a failed one, so the agent redoes its \
        work. Where it does not repair the pair, the provider refuses the request.",
    help: "Keep or drop an assistant message together with all of its results, in order and with \
        their `isError`.",
    reason: "Providers require each call to be followed by its one result. Pairs are matched by \
        position, since some providers reuse ids.",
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
    check: |view, ruling| check(&view.ledger, ruling),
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

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    changes::check(MessageRule::Pairing, ledger, ruling);
    for prompt in ledger.prompts().filter(|it| it.history().iter().any(|it| it.answers().is_some()))
    {
        ruling.exercised([prompt.used.index]);
        // A fork's history ends with the call that spawned it, which has no result yet.
        let is_fork = matches!(prompt.turn.kind, TurnKind::Child { .. });
        for assembly in
            [prompt.opening, prompt.used].into_iter().filter(|it| !it.is_untouched && !is_fork)
        {
            let pairing = Pairing::of(assembly.output);
            if let Some((cause, what)) = pairing.faults.first()
                && Pairing::of(assembly.input).faults.is_empty()
            {
                let (level, sequel) = match Pairing::of(&prompt.request.messages).faults.is_empty()
                {
                    true => (Level::Warning, ""),
                    false => (Level::Error, ", and the provider gets it so"),
                };
                let message = format!("in the assembled context {what}{sequel}");
                ruling.flag(assembly.index, cause, message).at_level(level);
            }
            if pairing.pairs.iter().any(|(call, result)| is_swapped(ledger, call, result)) {
                let message =
                    "in the assembled context a tool call is answered with another call's result";
                ruling.flag(assembly.index, "swapped", message).at_level(Level::Warning);
            }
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

fn is_swapped(ledger: &Ledger<'_>, call: &ToolCall<'_>, result: &Message) -> bool {
    let rows = &ledger.rows;
    let is_unique = |row: &Marker| rows.is_said_once(*row);
    let own = || {
        let asked = Marker::find_all(js::text(&call.block["arguments"]["query"])?).next()?.marker;
        let mut calls = rows
            .turn_of(asked)
            .filter(|_| is_unique(&asked))?
            .rounds
            .iter()
            .flat_map(|it| &it.calls);
        calls.find(|it| it.input.marker == Some(asked))?.result.marker
    };
    let shown = rows.spoken(result);
    shown.iter().any(|row| is_unique(row) && rows.part(*row) == Some(Part::Result))
        && own().is_some_and(|own| !result.mentions(own))
}
