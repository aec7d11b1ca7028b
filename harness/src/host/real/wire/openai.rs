//! Reads a request to OpenAI's chat completions.

use serde_json::Value;

use super::reader::{Reader, call_block, data_image, items, thinking_block};
use crate::host::blocks::text_block;

pub fn read(body: &Value, reader: &mut Reader) {
    for sent in items(&body["messages"]) {
        let mut content = blocks(&sent["content"]);
        match sent["role"].as_str().unwrap_or_default() {
            "tool" => reader.result(&sent["tool_call_id"], content),
            role => {
                let reasoning = sent["reasoning_content"].as_str().filter(|text| !text.is_empty());
                content.splice(..0, reasoning.map(thinking_block));
                content.extend(items(&sent["tool_calls"]).iter().map(|call| {
                    call_block(
                        &call["id"],
                        &call["function"]["name"],
                        &call["function"]["arguments"],
                    )
                }));
                reader.message(role, content);
            }
        }
    }
}

fn blocks(content: &Value) -> Vec<Value> {
    let read = |part: &Value| data_image(&part["image_url"]["url"]).unwrap_or_else(|| part.clone());
    match content.as_str() {
        Some(text) if !text.is_empty() => vec![text_block(text)],
        _ => items(content).iter().map(read).collect(),
    }
}
