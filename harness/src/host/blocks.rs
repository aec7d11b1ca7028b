//! The content blocks that both hosts build from a script.

use serde_json::{Value, json};

use crate::scenario::ToolResult;
use crate::scenario::script::IMAGE;

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn image_block() -> Value {
    json!({ "type": "image", "data": IMAGE, "mimeType": "image/png" })
}

/// Returns the blocks of a tool's result.
pub fn result_content(text: &str, ends: ToolResult) -> Value {
    match ends {
        ToolResult::Ok | ToolResult::Error => json!([text_block(text)]),
        ToolResult::Image => json!([text_block(text), image_block()]),
        ToolResult::Empty => json!([]),
    }
}
