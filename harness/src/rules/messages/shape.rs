use crate::rules::case::dialogue::spoken;
use crate::rules::prelude::*;
use serde_json::Value;

pub static RULE: Rule = Rule {
    id: "messages/shape",
    level: Level::Error,
    title: "a message is not in the host's format",
    harm: "The turn fails, or the host drops the message and the model never sees it.",
    help: "Keep each stored message whole, and write your own as `user` messages with a text \
        block.",
    reason: "The host converts messages for the provider without checking them. It throws on one \
        without content, and silently drops a role or block that it does not know.",
    wrong: r#"messages.unshift({ role: "system", content: summary });"#,
    right: r#"messages.unshift({ role: "user", content: [{ type: "text", text: `Summary: ${summary}` }], timestamp });"#,
    not_flagged: &[
        "String content on a user message, further fields, and the host's own roles.",
        "A defect that was already in what the engine was given.",
        "What the host tolerates is a warning: unknown roles and blocks, string content, a \
            missing `toolName`.",
    ],
    effect: Effect::None,
    required: true,
    excuses: &[],
    check,
};

struct Defect {
    cause: &'static str,
    level: Level,
    what: &'static str,
    is_in: fn(&Message) -> bool,
}

const DEFECTS: [Defect; 9] = [
    Defect {
        cause: "role",
        level: Level::Warning,
        what: "has no role that the host knows, so it is dropped",
        is_in: |message| message.role() == Role::Unknown,
    },
    Defect {
        cause: "no-content",
        level: Level::Error,
        what: "has no content",
        is_in: |message| {
            let content = &message.value()["content"];
            is_for_the_model(message) && !content.is_array() && js::text(content).is_none()
        },
    },
    Defect {
        cause: "string-content",
        level: Level::Warning,
        what: "has a string as its content, in place of blocks",
        is_in: |message| {
            matches!(message.role(), Role::Assistant | Role::ToolResult)
                && js::text(&message.value()["content"]).is_some()
        },
    },
    Defect {
        cause: "block",
        level: Level::Warning,
        what: "has a block of no type that the host knows",
        is_in: |message| is_for_the_model(message) && !message.blocks().iter().all(is_known_block),
    },
    Defect {
        cause: "text",
        level: Level::Error,
        what: "has a text block without a string",
        is_in: |message| {
            is_for_the_model(message)
                && message.blocks_of("text").any(|block| js::text(&block["text"]).is_none())
        },
    },
    Defect {
        cause: "call",
        level: Level::Error,
        what: "has a tool call without an id or a name",
        is_in: |message| {
            message
                .tool_calls()
                .any(|call| call.id.is_none_or(str::is_empty) || call.name.is_none())
        },
    },
    Defect {
        cause: "arguments",
        level: Level::Warning,
        what: "has a tool call whose arguments are no object",
        is_in: |message| message.tool_calls().any(|call| !js::is_object(&call.block["arguments"])),
    },
    Defect {
        cause: "tool-call-id",
        level: Level::Error,
        what: "has no toolCallId",
        is_in: |message| {
            message.role() == Role::ToolResult && message.answers().is_none_or(str::is_empty)
        },
    },
    Defect {
        cause: "tool-name",
        level: Level::Warning,
        what: "has no toolName, which Gemini requires",
        is_in: |message| {
            message.answers().is_some()
                && message.value()["toolName"].as_str().is_none_or(str::is_empty)
        },
    },
];

/// Flags a group chat message that has lost its sender. The host tells the model who sent a message
/// only if the message still has that information.
fn check_senders(case: &Case<'_>, ruling: &mut Ruling) {
    let sender =
        |message: &Message| Some(message.value()["__openclaw"]["senderName"].as_str()?.to_owned());
    for assembly in case.assemblies.iter().filter(|it| it.turn.spec.sender.is_some()) {
        for given in assembly.input {
            let (Some(name), Some(first)) = (sender(given), given.sightings().first()) else {
                continue;
            };
            let is_copy = |it: &&&Message| {
                it.role() == Role::User && spoken(case.script, it).eq([first.marker])
            };
            let mut copies = assembly.made().iter().filter(is_copy);
            if copies.any(|copy| sender(copy).is_none() && !copy.text().contains(&name)) {
                let message = "a user's message from a group chat is kept without its sender";
                ruling.flag(assembly.index, "sender", message).at_level(Level::Warning).with_help(
                    "Store `__openclaw.senderId`, `senderName` and `senderUsername` with a user's message, and return them.",
                );
            }
        }
    }
}

fn check(case: &Case<'_>, ruling: &mut Ruling) {
    check_senders(case, ruling);
    case.exercise_if_assembled(ruling);
    for defect in &DEFECTS {
        if let Some((assembly, message)) = case.first_made(defect.is_in) {
            let message = format!("{} {}", name(message), defect.what);
            ruling.flag(assembly.index, defect.cause, message).at_level(defect.level);
        }
    }
}

fn name(message: &Message) -> String {
    match message.value().get("role") {
        Some(role) => format!("an assembled message with the role {}", js::describe(role)),
        None => format!("{} among the assembled messages", js::describe(message.value())),
    }
}

fn is_for_the_model(message: &Message) -> bool {
    matches!(message.role(), Role::User | Role::Assistant | Role::ToolResult)
}

fn is_known_block(block: &Value) -> bool {
    matches!(block["type"].as_str(), Some("text" | "image" | "thinking" | "toolCall"))
}
