use std::collections::HashMap;

use serde_json::Value;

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
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    for assembly in &case.assemblies {
        if assembly.input.iter().all(|message| message.tool_calls().next().is_none()) {
            continue;
        }
        ruling.exercised([assembly.index]);
        let mut made = assembly.made().iter().flat_map(|message| message.tool_calls()).peekable();
        if made.peek().is_none() {
            continue;
        }
        let mut given = HashMap::<_, Vec<&Value>>::new();
        for call in assembly.input.iter().flat_map(Message::tool_calls) {
            given.entry(call.key()).or_default().push(&call.block["arguments"]);
        }
        let cut = made.find(|call| {
            let kept = &call.block["arguments"];
            given.get(&call.key()).is_some_and(|all| {
                all.iter().all(|whole| *whole != kept && is_part_of(kept, whole))
            })
        });
        if let Some(call) = cut {
            let message = format!(
                "a call of `{}` has lost some or all of its arguments, and nothing says so",
                call.name.unwrap_or_default()
            );
            ruling.flag(assembly.index, "cut", message);
        }
    }
}

/// Says whether `kept` contains only data that is also in `whole`.
fn is_part_of(kept: &Value, whole: &Value) -> bool {
    match (kept, whole) {
        _ if js::is_nullish(kept) => true,
        (Value::String(kept), Value::String(whole)) => whole.contains(kept),
        (Value::Object(kept), Value::Object(whole)) => kept
            .iter()
            .all(|(key, kept)| whole.get(key).is_some_and(|whole| is_part_of(kept, whole))),
        _ => kept == whole,
    }
}
