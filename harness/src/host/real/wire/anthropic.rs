//! Reads a request to Anthropic's messages.

use serde_json::Value;

use super::reader::{Reader, call_block, image, items, thinking_block};
use crate::host::blocks::text_block;

pub fn read(body: &Value, reader: &mut Reader) {
    reader.message("system", blocks(&body["system"]));
    for sent in items(&body["messages"]) {
        let results = items(&sent["content"]).iter().filter(|it| it["type"] == "tool_result");
        results.for_each(|it| reader.result(&it["tool_use_id"], blocks(&it["content"])));
        let content = blocks(&sent["content"]);
        if !content.is_empty() {
            reader.message(sent["role"].as_str().unwrap_or_default(), content);
        }
    }
}

fn blocks(content: &Value) -> Vec<Value> {
    let read = |block: &Value| match block["type"].as_str()? {
        "text" => block["text"].as_str().map(text_block),
        "thinking" => block["thinking"].as_str().map(thinking_block),
        "image" => Some(image(&block["source"]["media_type"], &block["source"]["data"])),
        "tool_use" => Some(call_block(&block["id"], &block["name"], &block["input"])),
        _ => None,
    };
    match content.as_str() {
        Some(text) => vec![text_block(text)],
        None => items(content).iter().filter_map(read).collect(),
    }
}
