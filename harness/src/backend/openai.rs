//! An answer as an OpenAI-style chat completion.

use serde_json::{Value, json};

use super::chat::Chat;

pub fn whole(chat: &Chat) -> Value {
    let choice =
        json!({ "index": 0, "message": message(chat), "finish_reason": finish_reason(chat) });
    envelope(chat, "chat.completion", choice, usage(chat))
}

pub fn stream(chat: &Chat) -> String {
    let chunk = |delta: Value, finish: Option<&str>, usage: Value| {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
        format!("data: {}\n\n", envelope(chat, "chat.completion.chunk", choice, usage))
    };
    let content = chunk(message(chat), None, Value::Null);
    let end = chunk(json!({}), Some(finish_reason(chat)), usage(chat));
    format!("{content}{end}data: [DONE]\n\n")
}

fn message(chat: &Chat) -> Value {
    let mut message = json!({ "role": "assistant", "content": chat.text });
    if let Some(reasoning) = &chat.reasoning {
        message["reasoning_content"] = reasoning.as_str().into();
    }
    if !chat.calls.is_empty() {
        let calls = chat.calls.iter().enumerate().map(|(index, call)| {
            let function = json!({ "name": call.name, "arguments": call.arguments });
            json!({ "index": index, "id": call.id, "type": "function", "function": function })
        });
        message["tool_calls"] = calls.collect();
    }
    message
}

fn finish_reason(chat: &Chat) -> &'static str {
    match chat.calls.is_empty() {
        _ if chat.is_cut_off => "length",
        false => "tool_calls",
        true => "stop",
    }
}

fn usage(chat: &Chat) -> Value {
    json!({
        "prompt_tokens": chat.input_tokens,
        "completion_tokens": chat.output_tokens(),
        "total_tokens": chat.input_tokens + chat.output_tokens(),
    })
}

fn envelope(chat: &Chat, object: &str, choice: Value, usage: Value) -> Value {
    json!({
        "id": format!("chatcmpl-{}", chat.id),
        "object": object,
        "created": 0,
        "model": chat.model,
        "choices": [choice],
        "usage": usage,
    })
}
