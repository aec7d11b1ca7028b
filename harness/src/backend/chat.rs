//! What the formats of all providers have in common.

use serde_json::{Value, json};

use super::summariser::Summary;
use crate::contract::tokens;

pub const DEFAULT_MODEL: &str = "scripted";

/// What stands for a provider's signature.
pub const SIGNATURE: &str = "c2NyaXB0ZWQ=";

pub enum ApiError {
    BadRequest(String),
    NotFound(String),
    Model(String),
}

/// A model's answer, in no provider's format.
pub struct Chat {
    /// The ids of the answer and of its parts are made from this.
    pub id: String,
    pub model: String,
    pub reasoning: Option<String>,
    pub text: Option<String>,
    pub calls: Vec<ChatCall>,
    /// Whether it stopped at the output limit.
    pub is_cut_off: bool,
    pub input_tokens: u64,
}

pub struct ChatCall {
    pub id: String,
    pub name: String,
    /// JSON, which is unfinished if the answer is cut off.
    pub arguments: String,
}

impl Chat {
    /// Returns a summary as the answer's text, or as the arguments of a call of `tool`.
    pub fn of(summary: Summary, tool: Option<String>, model: &str, input_tokens: u64) -> Self {
        let Summary { text, reasoning, is_cut_off } = summary;
        let (text, calls) = match tool.filter(|_| !text.is_empty()) {
            Some(name) => {
                (None, vec![ChatCall { id: "call_scripted".into(), name, arguments: text }])
            }
            None => (Some(text), Vec::new()),
        };
        Self {
            id: "scripted".into(),
            model: model.into(),
            reasoning,
            text,
            calls,
            is_cut_off,
            input_tokens,
        }
    }

    pub fn output_tokens(&self) -> u64 {
        let arguments = self.calls.iter().map(|call| &call.arguments);
        self.reasoning.iter().chain(&self.text).chain(arguments).map(|it| tokens::of_text(it)).sum()
    }
}

impl ChatCall {
    pub fn input(&self) -> Value {
        serde_json::from_str(&self.arguments).unwrap_or_else(|_| json!({}))
    }
}

pub fn max_tokens_of(request: &Value) -> Option<u64> {
    let names = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
    names.into_iter().find_map(|name| request[name].as_u64())
}

pub fn model_of(request: &Value) -> &str {
    request["model"].as_str().unwrap_or(DEFAULT_MODEL)
}

/// Formats a server-sent event that is named after its `type` field.
pub fn named_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
}
