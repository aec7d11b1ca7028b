//! An answer as an Anthropic-style message.

use serde_json::{Value, json};

use super::chat::{Chat, SIGNATURE, named_event};

pub fn whole(chat: &Chat) -> Value {
    message(chat, blocks(chat), Some(stop_reason(chat)))
}

pub fn stream(chat: &Chat) -> String {
    let mut events =
        vec![json!({ "type": "message_start", "message": message(chat, Vec::new(), None) })];
    let mut calls = chat.calls.iter();
    for (index, mut block) in blocks(chat).into_iter().enumerate() {
        let take = |field: &str| {
            let value = std::mem::replace(block.get_mut(field)?, "".into());
            Some(json!({ "type": format!("{field}_delta"), field: value }))
        };
        let mut deltas =
            Vec::from_iter(["text", "thinking", "signature"].into_iter().filter_map(take));
        if let Some(input) = block.get_mut("input") {
            *input = json!({});
            let text = calls.next().map(|call| &call.arguments);
            deltas.push(json!({ "type": "input_json_delta", "partial_json": text }));
        }
        let delta =
            |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(deltas.into_iter().map(delta));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(json!({
        "type": "message_delta",
        "delta": { "stop_reason": stop_reason(chat), "stop_sequence": null },
        "usage": { "output_tokens": chat.output_tokens() },
    }));
    events.push(json!({ "type": "message_stop" }));
    events.iter().map(named_event).collect()
}

fn stop_reason(chat: &Chat) -> &'static str {
    match chat.calls.is_empty() {
        _ if chat.is_cut_off => "max_tokens",
        false => "tool_use",
        true => "end_turn",
    }
}

fn blocks(chat: &Chat) -> Vec<Value> {
    let is_said = |text: &&String| !text.is_empty();
    let reasoning = chat.reasoning.iter().filter(is_said);
    let reasoning = reasoning
        .map(|text| json!({ "type": "thinking", "thinking": text, "signature": SIGNATURE }));
    let text = chat.text.iter().filter(is_said).map(|text| json!({ "type": "text", "text": text }));
    let calls = chat.calls.iter().map(|call| {
        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.input() })
    });
    reasoning.chain(text).chain(calls).collect()
}

fn message(chat: &Chat, content: Vec<Value>, stop_reason: Option<&str>) -> Value {
    json!({
        "id": format!("msg_{}", chat.id),
        "type": "message",
        "role": "assistant",
        "model": chat.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": { "input_tokens": chat.input_tokens, "output_tokens": chat.output_tokens() },
    })
}
