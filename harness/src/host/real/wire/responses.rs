//! Reads a request to OpenAI's Responses API.

use serde_json::Value;

use super::reader::{Reader, call_block, data_image, items, thinking_block};
use crate::host::blocks::text_block;

pub fn read(body: &Value, reader: &mut Reader) {
    reader.message("system", blocks(&body["instructions"]));
    // One reply is sent as several items: its reasoning, its text, and each call.
    let mut reply = Vec::new();
    for item in items(&body["input"]) {
        let block = match (item["type"].as_str(), item["role"].as_str()) {
            (Some("reasoning"), _) => {
                let parts = items(&item["summary"]).iter().filter_map(|it| it["text"].as_str());
                vec![thinking_block(&String::from_iter(parts))]
            }
            (Some("function_call"), _) => {
                vec![call_block(&item["call_id"], &item["name"], &item["arguments"])]
            }
            (_, Some("assistant")) => blocks(&item["content"]),
            (_, role) => {
                end_reply(&mut reply, reader);
                match role {
                    Some(role) => reader.message(role, blocks(&item["content"])),
                    None => reader.result(&item["call_id"], blocks(&item["output"])),
                }
                continue;
            }
        };
        reply.extend(block);
    }
    end_reply(&mut reply, reader);
}

fn end_reply(reply: &mut Vec<Value>, reader: &mut Reader) {
    if !reply.is_empty() {
        reader.message("assistant", std::mem::take(reply));
    }
}

fn blocks(content: &Value) -> Vec<Value> {
    let read = |part: &Value| {
        part["text"].as_str().map(text_block).or_else(|| data_image(&part["image_url"]))
    };
    match content.as_str() {
        Some(text) => vec![text_block(text)],
        None => items(content).iter().filter_map(read).collect(),
    }
}
