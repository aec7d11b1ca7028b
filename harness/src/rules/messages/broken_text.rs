use super::{MessageRule, providers};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/broken-text",
    level: Level::Error,
    title: "text was cut in the middle of a character, or garbled",
    harm: "A provider that gets a lone surrogate refuses the request as invalid JSON, on every \
        turn until the text leaves the context. The host cleans plain text for most providers, but \
        not tool arguments.",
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
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let mut texts = ledger.script.turns.iter().flat_map(|turn| [&turn.user.text, &turn.reply.text]);
    if texts.any(|text| !text.is_ascii() && text.chars().any(|it| it.len_utf16() == 2)) {
        ruling.exercised_by_requests(ledger);
    }
    providers::check(MessageRule::BrokenText, ledger, ruling);
    let mut openings = ledger.assemblies.iter().filter(|it| it.opens_attempt);
    if let Some(assembly) =
        openings.find(|it| js::has_lone_surrogate(&it.result["systemPromptAddition"]))
    {
        ruling
            .flag(
                assembly.index,
                providers::LONE_SURROGATE,
                "systemPromptAddition holds half of a character",
            )
            .at_level(Level::Warning);
    }
    for summary in ledger.summaries.iter().filter(|_| !ledger.intent.rewrites) {
        if let Some(quote) = summary.quotes.iter().find(|quote| quote.is_garbled()) {
            let text = ledger.rows.describe(quote.row);
            let message = format!(
                "the summariser is sent {text} with characters lost or replaced, and nothing says so"
            );
            let help = "Write and read the store as UTF-8, and put a note such as \"[cut]\" where you leave text out.";
            ruling.flag(summary.index, "garbled", message).at_level(Level::Warning).with_help(help);
        }
    }
}
