//! Reads a request to Gemini's API, and writes its answer.

use serde_json::{Value, json};

use super::reader::{Reader, call_block, image, items, thinking_block};
use crate::backend::{Chat, SIGNATURE};
use crate::contract::js;
use crate::host::blocks::text_block;

pub fn read(body: &Value, reader: &mut Reader) {
    reader.message("system", blocks(&body["systemInstruction"]));
    for sent in items(&body["contents"]) {
        for result in items(&sent["parts"]).iter().filter_map(|it| it.get("functionResponse")) {
            let mut content = Vec::new();
            js::each_text(&result["response"], &mut |text| content.push(text_block(text)));
            content.extend(blocks(result));
            reader.result(&result["id"], content);
        }
        let content = blocks(sent);
        if !content.is_empty() {
            reader.message(if sent["role"] == "model" { "assistant" } else { "user" }, content);
        }
    }
}

fn blocks(content: &Value) -> Vec<Value> {
    let read = |part: &Value| match (part.get("functionCall"), part.get("inlineData")) {
        (Some(call), _) => Some(call_block(&call["id"], &call["name"], &call["args"])),
        (_, Some(data)) => Some(image(&data["mimeType"], &data["data"])),
        _ if part["thought"] == true => part["text"].as_str().map(thinking_block),
        _ => part["text"].as_str().map(text_block),
    };
    items(&content["parts"]).iter().filter_map(read).collect()
}

pub fn stream(chat: &Chat) -> String {
    let reasoning = chat.reasoning.iter().map(|text| json!({ "text": text, "thought": true }));
    let mut parts =
        Vec::from_iter(reasoning.chain(chat.text.iter().map(|text| json!({ "text": text }))));
    // The signature goes on the first call, or else on the text.
    let signed = parts.len() - usize::from(chat.calls.is_empty() && chat.text.is_some());
    parts.extend(chat.calls.iter().map(|call| {
        json!({ "functionCall": { "id": call.id, "name": call.name, "args": call.input() } })
    }));
    if let Some(part) = parts.get_mut(signed) {
        part["thoughtSignature"] = SIGNATURE.into();
    }
    let answer = json!({
        "responseId": chat.id,
        "candidates": [{
            "content": { "role": "model", "parts": parts },
            "finishReason": if chat.is_cut_off { "MAX_TOKENS" } else { "STOP" },
        }],
        "usageMetadata": {
            "promptTokenCount": chat.input_tokens,
            "candidatesTokenCount": chat.output_tokens(),
            "totalTokenCount": chat.input_tokens + chat.output_tokens(),
        },
    });
    format!("data: {answer}\n\n")
}
