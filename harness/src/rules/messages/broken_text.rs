use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/broken-text",
    level: Level::Error,
    title: "text was cut in the middle of a character",
    harm: "The provider refuses the request as invalid JSON, on every turn until the text leaves \
        the context.",
    help: "Cut at code points, or pass the result through `toWellFormed()`.",
    reason: "An emoji is two UTF-16 units, and `slice` can keep one of them. The host cleans \
        plain text for most providers, but not tool arguments.",
    wrong: "const excerpt = text.slice(0, 200);",
    right: "const excerpt = text.slice(0, 200).toWellFormed();",
    not_flagged: &[
        "Text that was already broken when the engine got it.",
        "In plain text and in the system addition, this is a warning.",
    ],
    required: false,
    check,
};

const BROKEN: &str = "broken-string";
const CAUSE: &str = "lone-surrogate";

fn check(case: &Case<'_>, ruling: &mut Ruling) {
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
    if let Some((assembly, _)) =
        case.first_made(|message| js::find(message.value(), BROKEN).is_some())
    {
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
