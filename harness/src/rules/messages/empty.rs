use super::{MessageRule, providers};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/empty",
    level: Level::Warning,
    title: "a message has nothing in it",
    harm: "Bedrock refuses empty and blank messages that reach it, and the turn fails until the \
        message leaves the context.",
    help: "Leave out a message, or a text block, once nothing is left of it.",
    reason: "Stripping tool calls, tags or reasoning can leave a message with no text. The host \
        filters some of these for some providers.",
    wrong: "kept.push({ ...message, content: message.content.filter(isText) });",
    right: "const content = message.content.filter(isText);
if (content.length > 0) kept.push({ ...message, content });",
    not_flagged: &[
        "Tool calls without text, and a tool result whose text is empty.",
        "An empty message that the host's own history has too, and failed replies, which the \
        host drops.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    ruling.exercised_by_requests(ledger);
    providers::check(MessageRule::Empty, ledger, ruling);
}
