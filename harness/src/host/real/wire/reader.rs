//! Collects the parts of a request as messages in the contract's shape, whatever its API.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::contract::Message;

#[derive(Default)]
pub struct Reader {
    pub system: Vec<String>,
    pub messages: Vec<Message>,
    /// The tool's name for each call id so far.
    tools: HashMap<Value, Value>,
}

impl Reader {
    pub fn message(&mut self, role: &str, content: Vec<Value>) {
        if matches!(role, "system" | "developer") {
            let texts = content.iter().filter_map(|block| block["text"].as_str());
            return self.system.extend(texts.map(String::from));
        }
        let calls = content.iter().filter(|block| block["type"] == "toolCall");
        self.tools.extend(calls.map(|call| (call["id"].clone(), call["name"].clone())));
        self.messages.push(Message::new(json!({ "role": role, "content": content })));
    }

    pub fn result(&mut self, id: &Value, content: Vec<Value>) {
        self.messages.push(Message::new(json!({
            "role": "toolResult",
            "toolCallId": id,
            "toolName": self.tools.get(id),
            "content": content,
            "isError": false,
        })));
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn thinking_block(text: &str) -> Value {
    json!({ "type": "thinking", "thinking": text })
}

/// OpenAI's APIs send the arguments as JSON in a string, and the others as they are.
pub fn call_block(id: &Value, name: &Value, arguments: &Value) -> Value {
    let parsed = arguments.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    json!({ "type": "toolCall", "id": id, "name": name, "arguments": parsed.as_ref().unwrap_or(arguments) })
}

pub fn image(kind: &Value, data: &Value) -> Value {
    json!({ "type": "image", "data": data, "mimeType": kind })
}

/// Returns the image that a `data:` URL holds.
pub fn data_image(url: &Value) -> Option<Value> {
    let (kind, data) = url.as_str()?.strip_prefix("data:")?.split_once(";base64,")?;
    Some(image(&kind.into(), &data.into()))
}
