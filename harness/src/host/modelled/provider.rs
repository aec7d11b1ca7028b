//! What the host stores and replays differently for each provider's API.

use std::sync::LazyLock;

use data_encoding::BASE64;
use regex::Regex;
use serde_json::{Value, json};

use crate::contract::{Api, Role, ToolCall};
use crate::scenario::Model;

/// The Claude models whose signatures cover everything before the reasoning.
static SIGNS_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)claude-(fable-5-1|opus-5-5)\b").expect("the pattern is valid")
});

/// Adds the signatures and other fields that the host stores with a model's reply.
pub fn sign(reply: &mut Value, model: &Model) {
    let (api, id) = (model.api(), reply["timestamp"].to_string());
    let blocks = reply["content"].as_array_mut().map(Vec::as_mut_slice).unwrap_or_default();
    let first_call = blocks.iter().position(|block| block["type"] == "toolCall");
    for (index, block) in blocks.iter_mut().enumerate() {
        let signature = || Value::from(BASE64.encode(format!("signed {id}.{index}").as_bytes()));
        match (api, block["type"].as_str().unwrap_or_default()) {
            // This is the name of the field in which the provider wants the reasoning back.
            (Api::OpenaiChat, "thinking") => {
                block["thinkingSignature"] = "reasoning_content".into()
            }
            (Api::OpenaiResponses, "thinking") => {
                let mut item = reasoning_item(&id);
                item["encrypted_content"] = signature();
                block["thinkingSignature"] = item.to_string().into();
                block["openclawReasoningReplay"] = json!({
                    "v": 1,
                    "source": api.host_name(),
                    "provider": model.provider,
                    "api": api.host_name(),
                    "model": model.id,
                });
            }
            (Api::OpenaiResponses, "text") => {
                block["textSignature"] =
                    json!({ "v": 1, "id": format!("msg_{id}") }).to_string().into();
            }
            (Api::Anthropic, "thinking") => block["thinkingSignature"] = signature(),
            (Api::OpenaiChat | Api::Anthropic, "text")
                if first_call.is_some() && model.named_api.is_some() =>
            {
                let phase =
                    json!({ "v": 1, "id": format!("commentary-0-{id}"), "phase": "commentary" });
                block["textSignature"] = phase.to_string().into();
            }
            (Api::Gemini, "text") if first_call.is_none() => block["textSignature"] = signature(),
            (Api::Gemini, _) if first_call == Some(index) => {
                block["thoughtSignature"] = signature()
            }
            _ => {}
        }
    }
}

/// Adds what recent hosts record of the provider's response.
pub fn describe_response(reply: &mut Value, model: &Model) {
    let prefix = match model.api() {
        Api::OpenaiChat => "cmpl-",
        Api::OpenaiResponses => "resp_",
        Api::Anthropic => "msg_",
        Api::Gemini => "",
    };
    reply["responseId"] = format!("{prefix}{}", reply["timestamp"]).into();
    if matches!(model.api(), Api::OpenaiResponses | Api::Anthropic) {
        reply["responseModel"] = model.id.as_str().into();
        let usage = &mut reply["usage"];
        usage["contextUsage"] = json!({
            "state": "available",
            "promptTokens": usage["input"],
            "totalTokens": usage["totalTokens"],
        });
    }
}

pub fn reasoning_item(id: &str) -> Value {
    json!({ "id": format!("rs_{id}"), "type": "reasoning", "summary": [] })
}

/// Returns the id that a stored call has in the history.
pub fn replayed_id(api: Api, stored: &str, follows_reasoning: bool) -> String {
    match api {
        Api::OpenaiChat | Api::Gemini => ToolCall::key_of(stored),
        Api::OpenaiResponses if !follows_reasoning => ToolCall::without_item(stored).into(),
        Api::OpenaiResponses | Api::Anthropic => stored.into(),
    }
}

/// Says whether the history has one message in place of two neighbours with this role.
pub fn merges(api: Api, role: Role) -> bool {
    match role {
        Role::User => matches!(api, Api::OpenaiChat | Api::Anthropic),
        Role::Assistant => api != Api::OpenaiResponses,
        _ => false,
    }
}

/// Says whether the host's context message stays in the history, after each user message. For other
/// models it only ends each request.
pub fn keeps_runtime_context(model: &Model) -> bool {
    match model.api() {
        Api::OpenaiResponses => model.provider == "openai",
        Api::Anthropic => SIGNS_PREFIX.is_match(&model.id),
        Api::OpenaiChat | Api::Gemini => false,
    }
}
