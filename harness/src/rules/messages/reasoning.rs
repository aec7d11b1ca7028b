use super::{MessageRule, changes};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/reasoning",
    level: Level::Error,
    title: "a kept message has lost or changed its signed reasoning",
    harm: "Providers that sign reasoning refuse the request, or the model loses its train of \
        thought in the middle of a task.",
    help: "Store assistant messages whole, with `thinkingSignature`, `thoughtSignature`, `api`, \
        `provider` and `model`, and never edit signed text.",
    reason: "A signature covers the exact text, and the host sends it only with the model that \
        made it. The reasoning before a tool call of the current turn must come back.",
    wrong: "const content = message.content.map((block) => shorten(block));",
    right: r#"const content = message.content.map((block) => (block.type === "thinking" ? block : shorten(block)));"#,
    not_flagged: &[
        "Dropping a whole turn.",
        "Dropping the reasoning of earlier turns, which providers permit.",
        "A lost signature or model name is a warning.",
        "Edited reasoning, in a scenario whose `api` does not sign the text.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let has_signature = |it: &Prompt<'_>| it.history().iter().any(Message::is_signed);
    ruling.exercised_at(ledger.prompts().filter(has_signature).map(|it| it.used.index));
    changes::check(MessageRule::Reasoning, ledger, ruling);
}
