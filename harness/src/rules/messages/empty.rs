use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "messages/empty",
    level: Level::Warning,
    title: "a message has nothing in it",
    harm: "Bedrock and Anthropic refuse empty and blank messages that reach them, and the turn \
        fails until the message leaves the context.",
    help: "Leave out a message, or a text block, once nothing is left of it.",
    reason: "Stripping tool calls, tags or reasoning can leave a message with no text. The host \
        filters some of these for some providers.",
    wrong: "kept.push({ ...message, content: message.content.filter(isText) });",
    right: "const content = message.content.filter(isText);
if (content.length > 0) kept.push({ ...message, content });",
    not_flagged: &[
        "Tool calls without text, and a tool result whose text is empty.",
        "An empty message that the engine was given, and failed replies, which the host drops.",
    ],
    effect: Effect::None,
    required: false,
    excuses: &[],
    check,
};

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    case.exercise_if_assembled(ruling);
    let is_bare_result = |it: &Message| {
        it.role() == Role::ToolResult && it.value()["content"] == serde_json::json!([])
    };
    if let Some((assembly, _)) = case.first_made(is_bare_result) {
        ruling.flag(assembly.index, "tool-result", "an assembled tool result has no block at all");
    }
    let is_blank = |said: &crate::scenario::script::Said| said.text.trim().is_empty();
    let written = || {
        case.script.turns.iter().filter(|turn| turn.kind == crate::scenario::script::TurnKind::User)
    };
    for (role, name, is_scripted) in [
        (Role::User, "user", written().any(|turn| is_blank(&turn.user))),
        (Role::Assistant, "assistant", written().any(|turn| is_blank(&turn.reply))),
    ] {
        let made = case.first_made(|message| message.role() == role && is_empty(message));
        // A message without any block is a defect even if the input had a reply with only
        // reasoning.
        let has_no_block = |it: &Message| {
            it.role() == role && is_empty(it) && it.value()["content"] == serde_json::json!([])
        };
        let emptied = || case.first_made(has_no_block);
        if let Some((assembly, message)) = made.filter(|_| !is_scripted).or_else(emptied) {
            let what = if message.blocks_of("thinking").next().is_some() {
                "nothing but reasoning"
            } else {
                "no text"
            };
            ruling.flag(assembly.index, name, format!("an assembled {name} message holds {what}"));
        }
    }
}

fn is_empty(message: &Message) -> bool {
    let is_blank = |text| js::text(text).is_some_and(|text| text.trim().is_empty());
    let content = &message.value()["content"];
    let says_nothing = |block: &serde_json::Value| {
        block["type"] == "thinking"
            || block["type"] == "text"
                && js::text(&block["text"]).is_some_and(|text| text.trim().is_empty())
    };
    !message.is_failed_reply()
        && (is_blank(content) || content.is_array() && message.blocks().iter().all(says_nothing))
}
