use super::{MessageRule, changes};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/altered",
    level: Level::Warning,
    title: "a kept message differs from the original, and nothing says so",
    harm: "The model treats the changed text as the original. It quotes it, bases file edits on \
        it, and never looks for the rest.",
    help: "Keep a message as it is, or put a note such as \"[cut]\" where you change it. If the \
        engine rewrites messages on purpose, set `intent.rewrites = true`.",
    reason: "Each message that the plugin returns is compared with every form in which the host \
        has given it, in each field and each character.",
    wrong: "return { ...block, text: block.text.slice(0, 2000) };",
    right: "return { ...block, text: `${block.text.slice(0, 2000)} [cut]` };",
    not_flagged: &[
        "Added text and fields, and a change with a label: an ellipsis, a text in brackets or a new word.",
        "Ids, `details`, `usage` and other fields that the host does not send on.",
        "A tool call that is dropped together with its result.",
        "A user's message without its `timestamp` is advice.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| {
        ruling.exercised_by_requests(&view.ledger);
        changes::check(MessageRule::Altered, &view.ledger, ruling);
    },
};
