use std::collections::HashMap;

use crate::rules::case::dialogue::describe;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/order",
    level: Level::Error,
    title: "the messages are in an order that providers refuse or misread",
    harm: "The provider refuses the request, or the model takes an old message for the newest.",
    help: "Cut the history at a user message, keep what remains in its order, and add nothing \
        after the newest message.",
    reason: "Gemini refuses a request that opens with a tool call, and the host does not repair \
        that. Anthropic refuses one that ends with the assistant, so the host cuts such a message off.",
    wrong: "const kept = messages.slice(-20).filter(isPaired);",
    right: "const kept = turnsOf(messages).slice(-5).flat();",
    not_flagged: &[
        "An assembly that ends with an assistant message, where the host appends the prompt.",
        "Two user messages in a row, and a summary in a user message.",
        "A last assistant message, and dialogue that is merely out of order, are warnings.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.exercise_if_assembled(ruling);
    for assembly in &case.assemblies {
        let opening = case.opening_of(assembly);
        if opening.is_untouched && assembly.is_untouched {
            continue;
        }
        let request = assembly.request.map_or(&[][..], |request| &request.messages);
        if opens_with_call(request) && !opens_with_call(opening.input) {
            ruling.flag(
                assembly.index,
                "opens-with-call",
                "the request opens with a tool call, with no user message before it",
            );
        }
        let ends_request = !assembly.opens_attempt && case.trace.abilities.assembles_current_turn;
        if ends_request && ends_with_reply(assembly.output) && !ends_with_reply(assembly.input) {
            let message = "the context ends with an assistant message, which the host cuts off \
                or the model goes on from";
            ruling.flag(assembly.index, "ends-with-assistant", message).at_level(Level::Warning);
        }
        let (given, shown) = (assembly.given(), assembly.shown());
        let places: HashMap<_, _> = given.spoken.iter().zip(0..).collect();
        let is_single = |marker: &&_| given.count(**marker) == 1 && shown.count(**marker) == 1;
        let kept: Vec<_> = shown.spoken.iter().filter(is_single).collect();
        if let Some(pair) = kept.windows(2).find(|pair| {
            places[pair[0]] > places[pair[1]] && !is_parallel(case, *pair[0], *pair[1])
        }) {
            let message = format!(
                "{} comes before {}",
                describe(case.script, *pair[0]),
                describe(case.script, *pair[1])
            );
            ruling.flag(assembly.index, "reordered", message).at_level(Level::Warning);
        }
    }
}

fn opens_with_call(messages: &[Message]) -> bool {
    messages.first().is_some_and(|message| message.tool_calls().next().is_some())
}

/// Says whether the last message is a plain reply. A tool call does not count, since the host adds
/// its result. A failed reply does not count, since the host drops it.
fn ends_with_reply(messages: &[Message]) -> bool {
    let is_plain = |last: &Message| !last.is_failed_reply() && last.tool_calls().next().is_none();
    messages.last().is_some_and(|last| last.role() == Role::Assistant && is_plain(last))
}

/// Says whether two texts belong to one round of tool calls, within which any order is valid.
fn is_parallel(
    case: &Case<'_>,
    one: crate::contract::Marker,
    other: crate::contract::Marker,
) -> bool {
    case.turn_of(one).into_iter().flat_map(|turn| &turn.rounds).any(|round| {
        let calls = round.calls.iter().flat_map(|call| [&call.input, &call.result]);
        calls
            .chain(&round.says)
            .filter(|said| said.marker == Some(one) || said.marker == Some(other))
            .count()
            == 2
    })
}
