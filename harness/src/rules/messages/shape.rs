use super::{MessageRule, changes, providers};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/shape",
    level: Level::Error,
    title: "a message is not in the host's format",
    harm: "The turn fails, or the host drops the message and the model never sees it.",
    help: "Keep each stored message whole, and write your own as `user` messages with a text \
        block.",
    reason: "The host converts messages for the provider without checking them. It throws on one \
        without content, on a tool result that is a string and on some blocks that it does not \
        know. It silently drops an unknown role.",
    wrong: r#"messages.unshift({ role: "system", content: summary });"#,
    right: r#"messages.unshift({ role: "user", content: [{ type: "text", text: `Summary: ${summary}` }], timestamp });"#,
    not_flagged: &[
        "String content on a user message, further fields, and the host's own roles.",
        "A defect that the host's own history has too.",
        "A defect that the host tolerates is a warning: an unknown role, a reply that is a string, \
            a missing `toolName` or sender.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    ruling.exercised_by_requests(ledger);
    providers::check(MessageRule::Shape, ledger, ruling);
    changes::check(MessageRule::Shape, ledger, ruling);
}
