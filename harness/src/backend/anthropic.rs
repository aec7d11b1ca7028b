//! An answer as an Anthropic-style message.

use serde_json::{Value, json};

use super::chat::{CALL_ID, Chat, named_event};

const TOOL_USE: &str = "tool_use";
const SIGNATURE: &str = "c2NyaXB0ZWQ=";

pub fn whole(chat: &Chat) -> Value {
    let content = parts(chat).map(|(kind, text)| block(chat, kind, text)).collect();
    message(chat, content, Some(stop_reason(chat)))
}

pub fn stream(chat: &Chat) -> String {
    let mut events =
        vec![json!({ "type": "message_start", "message": message(chat, Vec::new(), None) })];
    for (index, (kind, text)) in parts(chat).enumerate() {
        let delta = match kind {
            TOOL_USE => json!({ "type": "input_json_delta", "partial_json": text }),
            _ => json!({ "type": format!("{kind}_delta"), kind: text }),
        };
        events.extend([
            json!({ "type": "content_block_start", "index": index, "content_block": block(chat, kind, "") }),
            json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            json!({ "type": "content_block_stop", "index": index }),
        ]);
    }
    events.push(json!({
        "type": "message_delta",
        "delta": { "stop_reason": stop_reason(chat), "stop_sequence": null },
        "usage": { "output_tokens": chat.output_tokens },
    }));
    events.push(json!({ "type": "message_stop" }));
    events.iter().map(named_event).collect()
}

fn stop_reason(chat: &Chat) -> &'static str {
    match chat.tool {
        _ if chat.answer.is_cut_off => "max_tokens",
        Some(_) => TOOL_USE,
        None => "end_turn",
    }
}

/// Returns each block's type and text.
fn parts(chat: &Chat) -> impl Iterator<Item = (&'static str, &str)> {
    let reasoning = chat.answer.reasoning.as_deref().unwrap_or_default();
    let kind = if chat.tool.is_some() { TOOL_USE } else { "text" };
    let parts = [("thinking", reasoning), (kind, chat.answer.text.as_str())];
    parts.into_iter().filter(|(_, text)| !text.is_empty())
}

fn block(chat: &Chat, kind: &str, text: &str) -> Value {
    if kind == TOOL_USE {
        let input = serde_json::from_str(text).unwrap_or(json!({}));
        return json!({ "type": kind, "id": CALL_ID, "name": chat.tool, "input": input });
    }
    let mut block = json!({ "type": kind, kind: text });
    if kind == "thinking" {
        block["signature"] = SIGNATURE.into();
    }
    block
}

fn message(chat: &Chat, content: Vec<Value>, stop_reason: Option<&str>) -> Value {
    json!({
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": chat.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": { "input_tokens": chat.input_tokens, "output_tokens": chat.output_tokens },
    })
}
