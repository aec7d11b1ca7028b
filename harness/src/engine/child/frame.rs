//! One line of JSON-RPC 2.0.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use crate::contract::js;

pub const PROTOCOL: u64 = 1;
pub const MAX_BYTES: usize = 64 << 20;

pub const THREW: i64 = -32000;
pub const TOO_LARGE: i64 = -32001;
pub const METHOD_NOT_FOUND: i64 = -32601;

const EXCERPT_LETTERS: usize = 80;

#[derive(Debug, PartialEq)]
pub enum Frame {
    /// A request, or a notification if it has no id.
    Request {
        id: Option<Value>,
        method: String,
        params: Value,
    },
    Response {
        id: Value,
        outcome: Outcome,
    },
}

pub type Outcome = Result<Value, ErrorObject>;

#[derive(Debug, PartialEq)]
pub struct ErrorObject {
    pub code: i64,
    pub message: String,
    pub data: Value,
}

impl Frame {
    /// Parses a line. An `Err` says what the engine did, as a phrase that follows "it".
    pub fn parse(line: &[u8]) -> Result<Self, String> {
        let rubbish = |why: &str| format!("wrote a line that is {why}: {}", excerpt(line));
        let parsed = serde_json::from_slice::<Map<_, _>>(line).or_else(|error| {
            let text = std::str::from_utf8(line).map_err(|_| rubbish("not UTF-8"))?;
            let is_deep = error.to_string().starts_with("recursion limit");
            let why =
                if is_deep { "nested past the limit of 127 levels" } else { "no JSON object" };
            serde_json::from_str(&tag_broken_strings(text)).map_err(|_| rubbish(why))
        });
        let mut fields = parsed?;
        let mut take = |name| fields.swap_remove(name);
        match (take("id"), take("method"), take("result"), take("error")) {
            (id, Some(Value::String(method)), ..) => {
                Ok(Self::Request { id, method, params: take("params").unwrap_or_default() })
            }
            (Some(id), None, _, Some(Value::Object(mut error))) => {
                let data = error.swap_remove("data").unwrap_or_default();
                let code = error.get("code").and_then(Value::as_i64).unwrap_or(THREW);
                let message = error.get("message").and_then(js::text).unwrap_or_default().into();
                Ok(Self::Response { id, outcome: Err(ErrorObject { code, message, data }) })
            }
            (Some(id), None, Some(result), _) => Ok(Self::Response { id, outcome: Ok(result) }),
            _ => Err(rubbish("no JSON-RPC request or response")),
        }
    }
}

/// Encodes a request, or a notification if there is no id.
pub fn request(id: Option<u64>, method: &str, params: &impl serde::Serialize) -> Vec<u8> {
    let id = id.map(|id| format!("\"id\":{id},")).unwrap_or_default();
    let mut line = format!(r#"{{"jsonrpc":"2.0",{id}"method":"{method}","params":"#).into_bytes();
    serde_json::to_writer(&mut line, params).expect("parameters are plain JSON");
    line.extend(b"}\n");
    line
}

pub fn response(id: Value, outcome: Result<Value, (i64, String)>) -> Vec<u8> {
    let mut frame = json!({"jsonrpc": "2.0", "id": id});
    match outcome {
        Ok(result) => frame["result"] = result,
        Err((code, message)) => frame["error"] = json!({"code": code, "message": message}),
    }
    let mut line = serde_json::to_vec(&frame).expect("a result is plain JSON");
    line.push(b'\n');
    line
}

pub fn excerpt(line: &[u8]) -> String {
    let start = String::from_utf8_lossy(&line[..line.len().min(4 * EXCERPT_LETTERS)]);
    let shown: String = start.trim_end().chars().take(EXCERPT_LETTERS).collect();
    format!("{shown:?}{}", if shown.len() < line.trim_ascii_end().len() { "…" } else { "" })
}

/// Tags each string that has a lone surrogate, as truncated UTF-16 text may. JSON allows such a
/// string, but Rust does not.
fn tag_broken_strings(text: &str) -> String {
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).expect("valid"));
    let tag = |string: &Captures| match js::replace_lone_surrogates(&string[0]) {
        whole if whole == string[0] => whole.into_owned(),
        lossy => {
            format!(r#"{{"$js":"broken-string","text":{lossy},"json":{}}}"#, json!(&string[0]))
        }
    };
    STRING.replace_all(text, tag).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_is_tagged_and_a_whole_one_is_text() {
        let line = br#"{"id":1,"result":["a\ud83d","\ud83d\ude00","\\ud83d"]}"#;
        let broken = json!({"$js": "broken-string", "text": "a\u{fffd}", "json": r#""a\ud83d""#});
        let outcome = Ok(json!([broken, "😀", r"\ud83d"]));
        assert_eq!(Frame::parse(line), Ok(Frame::Response { id: json!(1), outcome }));
    }

    #[test]
    fn deep_nesting_is_refused_by_name() {
        let line = format!(r#"{{"id":1,"result":{}}}"#, "[".repeat(100_000));
        assert!(Frame::parse(line.as_bytes()).unwrap_err().contains("nested past the limit"));
    }
}
