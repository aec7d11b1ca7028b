//! An answer in the form of OpenAI's Responses API.

use serde_json::{Value, json};

use super::chat::{Chat, SIGNATURE, named_event};

pub fn whole(chat: &Chat) -> Value {
    response(chat, "completed", output(chat))
}

pub fn stream(chat: &Chat) -> String {
    let started = response(chat, "in_progress", Vec::new());
    let mut events = vec![json!({ "type": "response.created", "response": started })];
    for (index, item) in output(chat).into_iter().enumerate() {
        let event = |kind: &str, field: &str, value: &Value| {
            let mut event =
                json!({ "output_index": index, "item_id": item["id"], "content_index": 0 });
            (event["type"], event[field]) = (format!("response.{kind}").into(), value.clone());
            event
        };
        let mut empty = item.clone();
        let deltas = match item["type"].as_str() {
            Some("message") => {
                empty["content"] = json!([]);
                vec![
                    event("content_part.added", "part", &text_part("")),
                    event("output_text.delta", "delta", &item["content"][0]["text"]),
                ]
            }
            Some("function_call") => {
                empty["arguments"] = "".into();
                vec![event("function_call_arguments.delta", "delta", &item["arguments"])]
            }
            _ => Vec::new(),
        };
        events.push(event("output_item.added", "item", &empty));
        events.extend(deltas);
        events.push(event("output_item.done", "item", &item));
    }
    events.push(json!({ "type": "response.completed", "response": whole(chat) }));
    events.iter().map(named_event).collect()
}

fn output(chat: &Chat) -> Vec<Value> {
    let reasoning = chat.reasoning.iter().map(|text| {
        json!({
            "type": "reasoning",
            "id": format!("rs_{}", chat.id),
            "summary": [{ "type": "summary_text", "text": text }],
            "encrypted_content": SIGNATURE,
        })
    });
    let text = chat.text.iter().map(|text| {
        json!({
            "type": "message",
            "id": format!("msg_{}", chat.id),
            "role": "assistant",
            "status": "completed",
            "content": [text_part(text)],
        })
    });
    let calls = chat.calls.iter().map(|call| {
        json!({
            "type": "function_call",
            "id": call.id.replacen("call_", "fc_", 1),
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
            "status": "completed",
        })
    });
    reasoning.chain(text).chain(calls).collect()
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [] })
}

fn response(chat: &Chat, status: &str, output: Vec<Value>) -> Value {
    let is_incomplete = status == "completed" && chat.is_cut_off;
    json!({
        "id": format!("resp_{}", chat.id),
        "object": "response",
        "created_at": 0,
        "status": if is_incomplete { "incomplete" } else { status },
        "incomplete_details": is_incomplete.then(|| json!({ "reason": "max_output_tokens" })),
        "model": chat.model,
        "output": output,
        "usage": {
            "input_tokens": chat.input_tokens,
            "output_tokens": chat.output_tokens(),
            "total_tokens": chat.input_tokens + chat.output_tokens(),
        },
    })
}
