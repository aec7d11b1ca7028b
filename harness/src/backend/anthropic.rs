//! An answer as an Anthropic-style message.

use serde_json::{Value, json};

use super::server::Chat;

const SIGNATURE: &str = "c2NyaXB0ZWQ=";

pub fn whole(chat: &Chat) -> Value {
    let content = parts(chat).map(|(kind, text)| block(kind, text)).collect();
    message(chat, content, Some("end_turn"))
}

pub fn stream(chat: &Chat) -> String {
    let mut events =
        vec![json!({ "type": "message_start", "message": message(chat, Vec::new(), None) })];
    for (index, (kind, text)) in parts(chat).enumerate() {
        let delta = json!({ "type": format!("{kind}_delta"), kind: text });
        events.extend([
            json!({ "type": "content_block_start", "index": index, "content_block": block(kind, "") }),
            json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            json!({ "type": "content_block_stop", "index": index }),
        ]);
    }
    events.push(json!({
        "type": "message_delta",
        "delta": { "stop_reason": "end_turn", "stop_sequence": null },
        "usage": { "output_tokens": chat.output_tokens },
    }));
    events.push(json!({ "type": "message_stop" }));
    let frame = |event: &Value| {
        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
    };
    events.iter().map(frame).collect()
}

/// Each block's type, which is also the name of its text field, and its text.
fn parts(chat: &Chat) -> impl Iterator<Item = (&'static str, &str)> {
    let reasoning = chat.answer.reasoning.as_deref().unwrap_or_default();
    let parts = [("thinking", reasoning), ("text", chat.answer.text.as_str())];
    parts.into_iter().filter(|(_, text)| !text.is_empty())
}

fn block(kind: &str, text: &str) -> Value {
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
