//! What a provider refuses, and what the host must mend or fails on before it sends a request.
//!
//! A defect is the engine's fault if the host's own history lacks it, since the built-in engine's
//! request is then valid. Where a row names no other source, it was observed on OpenClaw 2026.9.6
//! with each of its converters for OpenAI's two APIs, Anthropic and Gemini.
//!
//! Each row names the APIs that it holds for. All rows apply to a scenario that names no API.

use serde_json::{Value, json};

use super::MessageRule::{self, BrokenText, Empty, Order, Shape};
use crate::contract::Api::{self, Anthropic, Gemini, OpenaiChat, OpenaiResponses};
use crate::rules::prelude::*;

/// The cause of a text that holds half of a character.
pub const LONE_SURROGATE: &str = "lone-surrogate";

const MAX_QUOTED_FIELDS: usize = 5;

/// A rule, a cause, a level, the APIs, what is wrong, and a test.
type Defect<T> = (MessageRule, &'static str, Level, &'static [Api], &'static str, fn(&T) -> bool);

const ALL: &[Api] = &Api::ALL;
/// Bedrock serves Anthropic's models, so a scenario with that API stands for it too.
const BEDROCK: &[Api] = &[Anthropic];

#[rustfmt::skip]
static IN_A_MESSAGE: &[Defect<Message>] = &[
    (Shape, "role", Level::Warning, ALL, "has no role that the host knows, so it is dropped",
        |it| it.role() == Role::Unknown),
    (Shape, "no-content", Level::Error, ALL, "has no content, so the turn fails",
        |it| it.role() != Role::ToolResult && lacks_content(it)),
    (Shape, "no-content", Level::Error, &[OpenaiResponses, Anthropic, Gemini], "has no content, so the turn fails",
        lacks_content),
    (Shape, "no-content", Level::Warning, &[OpenaiChat], "has no content, which the host must fill in",
        lacks_content),
    (Shape, "string-content", Level::Error, ALL, "has a string as its content, so the turn fails",
        |it| it.role() == Role::ToolResult && has_string(it)),
    (Shape, "string-content", Level::Warning, ALL, "has a string as its content, which the host must mend",
        |it| it.role() == Role::Assistant && has_string(it)),
    (Shape, "block", Level::Error, &[OpenaiChat], "has a block of no known type, which fails the turn on OpenAI's chat API and is lost on the others",
        has_unknown_block),
    (Shape, "block", Level::Warning, &[OpenaiResponses, Anthropic, Gemini], "has a block of no known type, which the model never gets",
        has_unknown_block),
    (Shape, "text", Level::Error, ALL, "has a text block without a string",
        |it| is_for_the_model(it) && it.blocks_of("text").any(|block| js::text(&block["text"]).is_none())),
    (Shape, "image", Level::Error, &[OpenaiChat, Anthropic, Gemini], "has an image whose data is not base64, which the host sends on or fails on",
        has_broken_image),
    (Shape, "image", Level::Warning, &[OpenaiResponses], "has an image whose data is not base64, so the model gets a note in its place",
        has_broken_image),
    (Shape, "call", Level::Error, ALL, "has a tool call without an id or a name",
        |it| it.tool_calls().any(|call| call.id.is_none_or(str::is_empty) || call.name.is_none())),
    (Shape, "arguments", Level::Warning, ALL, "has a tool call whose arguments are no object",
        |it| it.tool_calls().any(|call| !js::is_object(&call.block["arguments"]))),
    (Shape, "tool-call-id", Level::Error, ALL, "has no toolCallId",
        |it| it.role() == Role::ToolResult && it.answers().is_none_or(str::is_empty)),
    (Shape, "tool-name", Level::Warning, ALL, "has no toolName, which the host must mend",
        |it| it.answers().is_some() && it.value()["toolName"].as_str().is_none_or(str::is_empty)),
    // https://github.com/Martian-Engineering/lossless-claw/pull/606
    (Empty, "tool-result", Level::Warning, BEDROCK, "has no block at all, which Bedrock refuses",
        |it| it.role() == Role::ToolResult && it.value()["content"] == Value::Array(Vec::new())),
    (Empty, "user", Level::Warning, BEDROCK, "holds no text, so the host must drop it or Bedrock refuses it",
        |it| it.role() == Role::User && is_blank(it)),
    (Empty, "assistant", Level::Warning, BEDROCK, "holds no text, so the host must drop it or Bedrock refuses it",
        |it| it.role() == Role::Assistant && is_blank(it) && !it.has_reasoning()),
    // https://github.com/Martian-Engineering/lossless-claw/pull/498
    (Empty, "assistant", Level::Warning, BEDROCK, "holds nothing but reasoning, which Bedrock refuses",
        |it| it.role() == Role::Assistant && is_blank(it) && it.has_reasoning()),
    (BrokenText, LONE_SURROGATE, Level::Error, ALL, "has half of a character in a tool call, which the host sends on",
        |it| it.tool_calls().any(|call| js::has_lone_surrogate(call.block))),
    (BrokenText, LONE_SURROGATE, Level::Warning, ALL, "holds half of a character",
        |it| js::has_lone_surrogate(it.value())),
];

#[rustfmt::skip]
static IN_A_REQUEST: &[Defect<[Message]>] = &[
    // https://github.com/google-gemini/gemini-cli/issues/11814
    (Order, "opens-with-call", Level::Error, &[Gemini], "opens with a tool call, which Gemini refuses",
        |all| all.first().is_some_and(has_call)),
    // The same, and Bedrock: https://github.com/Portkey-AI/gateway/issues/748
    (Order, "reply-then-call", Level::Error, &[Gemini, Anthropic], "has a tool call straight after a reply, which Gemini and Bedrock refuse",
        |all| all.windows(2).any(|pair| pair[0].role() == Role::Assistant && !has_call(&pair[0]) && has_call(&pair[1]))),
];

/// A way to damage the reasoning of a kept message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reasoning {
    /// It is gone from before a tool call of the running turn.
    Dropped,
    Edited,
    Unsigned,
}

/// The strictest API comes first. An API without a row takes such a message as it is.
#[rustfmt::skip]
static IN_REASONING: &[(Reasoning, Level, &[Api])] = &[
    // https://github.com/router-for-me/CLIProxyAPI/pull/3715
    (Reasoning::Dropped, Level::Error, &[Anthropic]),
    (Reasoning::Edited, Level::Error, &[Anthropic]),
    // The host sends the call without it, or with an empty field where DeepSeek requires one.
    (Reasoning::Dropped, Level::Warning, &[OpenaiChat, OpenaiResponses]),
    // The host drops such reasoning or sends it as plain text. Gemini signs calls in its place.
    (Reasoning::Unsigned, Level::Warning, &[OpenaiChat, OpenaiResponses, Anthropic]),
];

/// Returns how bad this damage is for the scenario's provider, or `None` if it does no harm.
pub fn level_of(ledger: &Ledger<'_>, damage: Reasoning) -> Option<Level> {
    let mut rows = IN_REASONING.iter().filter(|(.., apis)| may_reach(ledger, apis));
    rows.find(|(kind, ..)| *kind == damage).map(|(_, level, _)| *level)
}

/// Flags the defects that belong to the rule `own`. Of the rows for one cause, the first that
/// fits is reported, so the worst stands first.
pub(super) fn check(own: MessageRule, ledger: &Ledger<'_>, ruling: &mut Ruling) {
    let applies = |rule, apis| rule == own && may_reach(ledger, apis);
    let mut reported = None;
    for (_, cause, level, _, what, is_in) in IN_A_MESSAGE.iter().filter(|it| applies(it.0, it.3)) {
        let mut defective = ledger.written().iter().filter(|it| is_in(&it.message));
        if let Some(written) = defective.find(|it| !ledger.replaced_by(it).any(is_in))
            && reported.replace(cause) != Some(cause)
        {
            let message =
                format!("{} {what}{}", name(&written.message), evidence(&written.message, *is_in));
            let violation = ruling.flag(written.event, cause, message).at_level(*level);
            violation.faulty_message = Some(written.message.id());
        }
    }
    for (_, cause, level, _, what, is_in) in IN_A_REQUEST.iter().filter(|it| applies(it.0, it.3)) {
        let is_faulty = |it: &Prompt<'_>| {
            !it.is_untouched() && is_in(&it.request.messages) && !is_in(it.opening.input)
        };
        if let Some(prompt) = ledger.prompts().find(is_faulty) {
            let message =
                format!("the request {what}: {}", outline(&prompt.request.messages, *is_in));
            ruling.flag(prompt.used.index, cause, message).at_level(*level);
        }
    }
}

/// Says whether the plugin's messages may go to one of these APIs as messages.
fn may_reach(ledger: &Ledger<'_>, apis: &[Api]) -> bool {
    !ledger.abilities.sends_messages_as_text && ledger.script.model.may_use(apis)
}

/// Quotes the block that has a defect, if the message would be sound with a plain text in its place.
fn evidence(message: &Message, is_in: fn(&Message) -> bool) -> String {
    let has_with = |block: &Value| is_in(&message.edited(|it| it["content"] = json!([block])));
    let is_of_a_block =
        !message.blocks().is_empty() && !has_with(&json!({ "type": "text", "text": "a" }));
    let Some(block) = message.blocks().iter().find(|it| is_of_a_block && has_with(it)) else {
        return String::new();
    };
    match block.as_object().filter(|_| js::is_object(block)) {
        Some(fields) => {
            let fields = fields.iter().take(MAX_QUOTED_FIELDS);
            let fields: Vec<_> =
                fields.map(|(key, it)| format!("{key}: {}", js::describe(it))).collect();
            format!(": {{ {} }}", fields.join(", "))
        }
        None => format!(": {}", js::describe(block)),
    }
}

/// Names the last messages of the shortest start of a request that has a defect.
fn outline(messages: &[Message], is_in: fn(&[Message]) -> bool) -> String {
    let end = (1..messages.len()).find(|end| is_in(&messages[..*end])).unwrap_or(messages.len());
    let described = (end.saturating_sub(2)..end).map(|index| {
        let what = match messages[index].role() {
            Role::Assistant if has_call(&messages[index]) => "a tool call",
            Role::Assistant => "a reply",
            Role::ToolResult => "a tool result",
            _ => "the user's",
        };
        format!("message {} is {what}", index + 1)
    });
    Vec::from_iter(described).join(", and ")
}

fn name(message: &Message) -> String {
    match message.value().get("role") {
        Some(role) => format!("the plugin's message with the role {}", js::describe(role)),
        None => format!("{} among the assembled messages", js::describe(message.value())),
    }
}

fn is_for_the_model(message: &Message) -> bool {
    matches!(message.role(), Role::User | Role::Assistant | Role::ToolResult)
}

fn lacks_content(message: &Message) -> bool {
    is_for_the_model(message) && !message.value()["content"].is_array() && !has_string(message)
}

fn has_unknown_block(message: &Message) -> bool {
    let is_known = |block: &Value| {
        matches!(block["type"].as_str(), Some("text" | "image" | "thinking" | "toolCall"))
    };
    is_for_the_model(message) && !message.blocks().iter().all(is_known)
}

fn has_broken_image(message: &Message) -> bool {
    message.blocks_of("image").any(|block| !is_base64(&block["data"]))
}

fn is_base64(data: &Value) -> bool {
    data.as_str().is_some_and(|it| {
        !it.is_empty() && data_encoding::BASE64_MIME.decode(it.as_bytes()).is_ok()
    })
}

fn has_string(message: &Message) -> bool {
    js::text(&message.value()["content"]).is_some()
}

fn has_call(message: &Message) -> bool {
    message.tool_calls().next().is_some()
}

/// Says whether a message that the host sends has nothing in it, apart from any reasoning.
fn is_blank(message: &Message) -> bool {
    let is_space = |text: &Value| js::text(text).is_some_and(|text| text.trim().is_empty());
    let says_nothing =
        |it: &Value| it["type"] == "thinking" || it["type"] == "text" && is_space(&it["text"]);
    let content = &message.value()["content"];
    !message.is_failed_reply()
        && (is_space(content) || content.is_array() && message.blocks().iter().all(says_nothing))
}
