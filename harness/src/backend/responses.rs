//! An answer in the form of OpenAI's Responses API.

use serde_json::{Value, json};

use super::chat::{CALL_ID, Chat, named_event};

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
        let (mut empty, text) = (item.clone(), Value::from(chat.answer.text.as_str()));
        let deltas = match item["type"].as_str() {
            Some("message") => {
                empty["content"] = json!([]);
                vec![
                    event("content_part.added", "part", &text_part("")),
                    event("output_text.delta", "delta", &text),
                ]
            }
            Some("function_call") => {
                empty["arguments"] = "".into();
                vec![event("function_call_arguments.delta", "delta", &text)]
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
    let reasoning = chat.answer.reasoning.iter().map(|text| {
        json!({ "type": "reasoning", "id": "rs_scripted", "summary": [{ "type": "summary_text", "text": text }] })
    });
    let answer = match &chat.tool {
        Some(name) => json!({
            "type": "function_call",
            "id": "fc_scripted",
            "call_id": CALL_ID,
            "name": name,
            "arguments": chat.answer.text,
            "status": "completed",
        }),
        None => json!({
            "type": "message",
            "id": "msg_scripted",
            "role": "assistant",
            "status": "completed",
            "content": [text_part(&chat.answer.text)],
        }),
    };
    reasoning.chain([answer]).collect()
}

fn text_part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [] })
}

fn response(chat: &Chat, status: &str, output: Vec<Value>) -> Value {
    let is_incomplete = status == "completed" && chat.answer.is_cut_off;
    json!({
        "id": "resp_scripted",
        "object": "response",
        "created_at": 0,
        "status": if is_incomplete { "incomplete" } else { status },
        "incomplete_details": is_incomplete.then(|| json!({ "reason": "max_output_tokens" })),
        "model": chat.model,
        "output": output,
        "usage": {
            "input_tokens": chat.input_tokens,
            "output_tokens": chat.output_tokens,
            "total_tokens": chat.input_tokens + chat.output_tokens,
        },
    })
}
