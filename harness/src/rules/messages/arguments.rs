use super::{MessageRule, changes};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/arguments",
    level: Level::Warning,
    title: "a tool call is kept without its arguments",
    harm: "The model no longer knows which file it read or which command it ran, and copies the \
           broken calls that it sees.",
    help: "Keep `arguments` whole, or put a note such as \"[cut]\" in place of what you remove.",
    reason: "The history is the model's example of how to call a tool. A store that keeps only text \
             loses the arguments without any error.",
    wrong: r#"return { type: "toolCall", id: row.id, name: row.name, arguments: {} };"#,
    right: r#"return { type: "toolCall", id: row.id, name: row.name, arguments: JSON.parse(row.arguments) };"#,
    not_flagged: &[
        "A cut with a label: any key or text in the arguments that the model did not write.",
        "A call that is dropped together with its result.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check: |view, ruling| check(&view.ledger, ruling),
};

fn check(ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let has_call = |it: &Prompt<'_>| it.history().iter().any(|it| it.tool_calls().next().is_some());
    ruling.exercised_at(ledger.prompts().filter(has_call).map(|it| it.used.index));
    changes::check(MessageRule::Arguments, ledger, ruling);
}
