use crate::contract::Edge;
use crate::rules::case::dialogue::describe;
use crate::rules::prelude::*;
use crate::trace::{CallbackName, Event, Kind};

pub static RULE: Rule = Rule {
    id: "messages/broken-text",
    level: Level::Error,
    title: "text was cut in the middle of a character, or garbled",
    harm: "A provider that gets the half refuses the request as invalid JSON, on every turn until \
        the text leaves the context. The host cleans plain text for most providers, but not tool \
        arguments.",
    help: "Cut at code points, or pass the result through `toWellFormed()`.",
    reason: "An emoji is two UTF-16 units, and `slice` can keep one of them.",
    wrong: "const excerpt = text.slice(0, 200);",
    right: "const excerpt = text.slice(0, 200).toWellFormed();",
    not_flagged: &[
        "Text that was already broken when the engine got it.",
        "In plain text and in the system addition, this is a warning.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

const BROKEN: &str = "broken-string";
const CAUSE: &str = "lone-surrogate";

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    check_encoding(case, ruling);
    let has_pairs =
        |text: &str| !text.is_ascii() && text.chars().any(|character| character.len_utf16() == 2);
    if !case.given().iter().any(|(_, message)| message.texts().iter().any(|text| has_pairs(text))) {
        return;
    }
    case.exercise_if_assembled(ruling);
    let in_arguments =
        |message: &Message| message.tool_calls().any(|call| js::find(call.block, BROKEN).is_some());
    if let Some((assembly, _)) = case.first_made(in_arguments) {
        ruling.flag(
            assembly.index,
            CAUSE,
            "the arguments of an assembled tool call hold half of a character",
        );
    }
    if let Some(index) = first_stored(case) {
        ruling
            .flag(index, CAUSE, "the plugin had the host store half of a character")
            .at_level(Level::Warning);
    }
    if let Some((assembly, _)) = case.first_made(holds_half) {
        ruling
            .flag(assembly.index, CAUSE, "an assembled message holds half of a character")
            .at_level(Level::Warning);
    }
    let is_broken = |assembly: &&Assembly<'_>| {
        js::tag(&assembly.result["systemPromptAddition"]) == Some(BROKEN)
    };
    if let Some(assembly) = case.assemblies.iter().find(is_broken) {
        ruling
            .flag(assembly.index, CAUSE, "systemPromptAddition holds half of a character")
            .at_level(Level::Warning);
    }
}

/// Flags a non-ASCII text that reaches the summariser with question marks or replacement characters
/// in place of its letters. A store with the wrong encoding causes that.
fn check_encoding(case: &Case<'_>, ruling: &mut Ruling) {
    let texts = case.script.turns.iter().flat_map(|turn| [&turn.user, &turn.reply]);
    let wide: Vec<_> =
        texts.filter(|said| !said.text.is_ascii()).filter_map(|said| said.marker).collect();
    let garbled = |text: &str| {
        wide.iter().copied().find(|marker| {
            let inside = text
                .split_once(&marker.word(Edge::Start))
                .and_then(|(_, rest)| rest.split_once(&marker.word(Edge::End)));
            inside.is_some_and(|(inside, _)| {
                inside.contains("????????") || inside.matches('\u{fffd}').count() >= 8
            })
        })
    };
    for (index, completion) in case.completions().filter(|(_, it)| !it.by_host && !wide.is_empty())
    {
        if let Some(marker) = garbled(&completion.prompt) {
            let message = format!(
                "the summariser is sent {} with its letters garbled",
                describe(case.script, marker)
            );
            ruling
                .flag(index, "garbled", message)
                .at_level(Level::Warning)
                .with_help("Write and read the store as UTF-8.");
        }
    }
}

fn holds_half(message: &Message) -> bool {
    js::find(message.value(), BROKEN).is_some()
}

/// Returns the event at which a hook or a rewrite first broke a stored text that was later sent to
/// the model. `assemble` receives such a text as input, so checking its output would miss this.
fn first_stored(case: &Case<'_>) -> Option<usize> {
    let stored = |event: &Event| match &event.kind {
        Kind::Call(call) if call.method == Method::Hook => {
            call.returned().is_some_and(|it| js::find(&it.value, BROKEN).is_some())
        }
        Kind::Callback(it) if it.name == CallbackName::Rewrite => {
            js::find(&it.params, BROKEN).is_some()
        }
        _ => false,
    };
    let index = case.events.iter().position(stored)?;
    let was_given = case.given().iter().any(|(at, message)| *at <= index && holds_half(message));
    let is_sent = |event: &Event| matches!(&event.kind, Kind::Request(it) if it.messages.iter().any(holds_half));
    // Check the assemblies too, since a real host cleans a request before the scripted provider
    // sees it.
    let is_assembled = |it: &Assembly<'_>| it.index > index && it.output.iter().any(holds_half);
    let goes_out =
        case.events[index..].iter().any(is_sent) || case.assemblies.iter().any(is_assembled);
    (goes_out && !was_given).then_some(index)
}
