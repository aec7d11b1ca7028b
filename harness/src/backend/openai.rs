//! An answer as an OpenAI-style chat completion.

use serde_json::{Value, json};

use super::chat::{CALL_ID, Chat};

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
    let mut message = json!({ "role": "assistant", "content": chat.answer.text });
    if let Some(reasoning) = &chat.answer.reasoning {
        message["reasoning_content"] = reasoning.as_str().into();
    }
    if let Some(name) = &chat.tool {
        let function = json!({ "name": name, "arguments": message["content"].take() });
        message["tool_calls"] =
            json!([{ "index": 0, "id": CALL_ID, "type": "function", "function": function }]);
    }
    message
}

fn finish_reason(chat: &Chat) -> &'static str {
    match chat.tool {
        _ if chat.answer.is_cut_off => "length",
        Some(_) => "tool_calls",
        None => "stop",
    }
}

fn usage(chat: &Chat) -> Value {
    json!({
        "prompt_tokens": chat.input_tokens,
        "completion_tokens": chat.output_tokens,
        "total_tokens": chat.input_tokens + chat.output_tokens,
    })
}

fn envelope(chat: &Chat, object: &str, choice: Value, usage: Value) -> Value {
    json!({
        "id": "chatcmpl-scripted",
        "object": object,
        "created": 0,
        "model": chat.model,
        "choices": [choice],
        "usage": usage,
    })
}
