use std::collections::HashSet;

use crate::rules::prelude::*;
use serde_json::Value;

pub static RULE: Rule = Rule {
    id: "isolation/input-edit",
    level: Level::Warning,
    title: "the engine edits the host's messages in place",
    harm: "The edit stays in the host's own history and reaches the model, even when `assemble` \
        then throws and the host falls back.",
    help: "Copy a message before you change it.",
    reason: "The host copies the array that it passes, and not the messages in it.",
    wrong: "message.content = shorten(message.content);",
    right: "return { ...message, content: shorten(message.content) };",
    not_flagged: &[
        "Changing the array itself, which the host allows.",
        "Editing a message that the engine made.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(view: &TraceView<'_>, ruling: &mut Ruling) {
    let mut own: Option<HashSet<u64>> = None;
    for placed in view.valid_calls().filter(|placed| !placed.call.params.messages().is_empty()) {
        ruling.exercised([placed.index]);
        for edit in &placed.call.edits {
            let own = own.get_or_insert_with(|| {
                view.ledger
                    .assemblies
                    .iter()
                    .flat_map(Assembly::made)
                    .map(|message| message.id())
                    .collect()
            });
            if own.contains(&edit.before.id()) || edit.before == edit.after {
                continue;
            }
            let method = placed.call.method;
            let did = if extends(edit.after.value(), edit.before.value()) {
                "added a field to"
            } else {
                "changed"
            };
            ruling.flag(
                placed.index,
                method.name(),
                format!("{method} {did} a message that it was given"),
            );
        }
    }
}

fn extends(after: &Value, before: &Value) -> bool {
    match (after, before) {
        (Value::Object(after), Value::Object(before)) => {
            before.iter().all(|(key, old)| after.get(key).is_some_and(|new| extends(new, old)))
        }
        (Value::Array(after), Value::Array(before)) => {
            after.len() == before.len()
                && after.iter().zip(before).all(|(new, old)| extends(new, old))
        }
        _ => after == before,
    }
}
