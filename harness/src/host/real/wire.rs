//! The agent's model as the gateway sees it: OpenAI-style chat completions.

use std::collections::HashMap;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::backend::max_tokens_of;
use crate::contract::Message;

/// The words that open the system prompt of the host's built-in compaction.
const SUMMARISER_ROLE: &str = "context summarization assistant";
/// A heading that only a subagent's system prompt has.
const SUBAGENT_HEADING: &str = "# Subagent Context";

/// A request, with its messages in the contract's shape.
pub struct Chat {
    pub model: String,
    pub system: String,
    pub messages: Vec<Message>,
    pub has_tools: bool,
    pub max_tokens: Option<u64>,
}

/// What the model says.
#[derive(Default)]
pub struct Speech {
    pub reasoning: Option<String>,
    pub text: String,
    /// The id, name and arguments of each tool call.
    pub calls: Vec<(String, String, Value)>,
}

impl Chat {
    pub fn read(body: &Value) -> Self {
        let (system, rest): (Vec<_>, Vec<_>) = items(&body["messages"])
            .iter()
            .partition(|message| matches!(message["role"].as_str(), Some("system" | "developer")));
        let system: Vec<_> =
            system.iter().flat_map(|message| blocks(&message["content"])).collect();
        let system: Vec<_> = system.iter().filter_map(|block| block["text"].as_str()).collect();
        let mut tool_names = HashMap::new();
        Self {
            model: body["model"].as_str().unwrap_or_default().into(),
            system: system.join("\n"),
            messages: rest.into_iter().map(|sent| read_message(sent, &mut tool_names)).collect(),
            has_tools: !items(&body["tools"]).is_empty(),
            max_tokens: max_tokens_of(body),
        }
    }

    pub fn is_host_summary(&self) -> bool {
        self.system.contains(SUMMARISER_ROLE)
    }

    pub fn is_from_subagent(&self) -> bool {
        self.system.contains(SUBAGENT_HEADING)
    }

    /// Returns the whole request as one text.
    pub fn prompt(&self) -> String {
        let texts =
            [self.system.clone()].into_iter().chain(self.messages.iter().map(Message::text));
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

fn read_message<'a>(sent: &'a Value, tool_names: &mut HashMap<&'a Value, &'a Value>) -> Message {
    let mut content = blocks(&sent["content"]);
    Message::new(match sent["role"].as_str() {
        Some("tool") => {
            let id = &sent["tool_call_id"];
            json!({
                "role": "toolResult",
                "toolCallId": id,
                "toolName": tool_names.get(id),
                "content": content,
                "isError": false,
            })
        }
        Some("assistant") => {
            if let Some(text) = sent["reasoning_content"].as_str().filter(|text| !text.is_empty()) {
                content.insert(0, json!({ "type": "thinking", "thinking": text }));
            }
            for call in items(&sent["tool_calls"]) {
                let (id, name) = (&call["id"], &call["function"]["name"]);
                let text = call["function"]["arguments"].as_str().unwrap_or_default();
                let arguments = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
                tool_names.insert(id, name);
                content.push(
                    json!({ "type": "toolCall", "id": id, "name": name, "arguments": arguments }),
                );
            }
            json!({ "role": "assistant", "content": content })
        }
        _ => json!({ "role": sent["role"], "content": content }),
    })
}

fn blocks(content: &Value) -> Vec<Value> {
    let read_part = |part: &Value| {
        let url = part["image_url"]["url"].as_str().and_then(|url| url.strip_prefix("data:"));
        match url.and_then(|url| url.split_once(";base64,")) {
            Some((kind, data)) => json!({ "type": "image", "data": data, "mimeType": kind }),
            None => part.clone(),
        }
    };
    match content {
        Value::String(text) if !text.is_empty() => vec![json!({ "type": "text", "text": text })],
        parts => items(parts).iter().map(read_part).collect(),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl Speech {
    /// Returns the answer as a stream of events, which reports `input` tokens for the request.
    pub fn stream(&self, model: &str, input: u64) -> Response {
        let chunk = |delta: Value, finish: Option<&str>, usage: Value| {
            let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
            let chunk = json!({
                "id": format!("chatcmpl-{}", uuid::Uuid::new_v4().simple()),
                "object": "chat.completion.chunk",
                "created": 0,
                "model": model,
                "choices": [choice],
                "usage": usage,
            });
            format!("data: {chunk}\n\n")
        };
        let mut deltas = vec![json!({ "role": "assistant" })];
        deltas.extend(self.reasoning.iter().map(|text| json!({ "reasoning_content": text })));
        deltas.extend((!self.text.is_empty()).then(|| json!({ "content": self.text })));
        deltas.extend(self.calls.iter().enumerate().map(|(index, (id, name, arguments))| {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            json!({ "tool_calls": [{ "index": index, "id": id, "type": "function", "function": function }] })
        }));
        let output = crate::contract::tokens::of_text(&self.text);
        let usage = json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output });
        let finish = if self.calls.is_empty() { "stop" } else { "tool_calls" };
        let mut body: String =
            deltas.into_iter().map(|delta| chunk(delta, None, Value::Null)).collect();
        body += &chunk(json!({}), Some(finish), usage);
        ([(header::CONTENT_TYPE, "text/event-stream")], body + "data: [DONE]\n\n").into_response()
    }
}

pub fn overflow(window: u32, size: u64) -> Response {
    let message = format!(
        "This model's maximum context length is {window} tokens. However, your messages resulted \
         in {size} tokens."
    );
    refusal(StatusCode::BAD_REQUEST, "context_length_exceeded", &message)
}

pub fn bad_request(message: &str) -> Response {
    refusal(StatusCode::BAD_REQUEST, "invalid_request_error", message)
}

pub fn server_error(message: &str) -> Response {
    refusal(StatusCode::INTERNAL_SERVER_ERROR, "server_error", message)
}

fn refusal(status: StatusCode, code: &str, message: &str) -> Response {
    let kind = if status.is_client_error() { "invalid_request_error" } else { "server_error" };
    (status, Json(json!({ "error": { "message": message, "type": kind, "code": code } })))
        .into_response()
}
