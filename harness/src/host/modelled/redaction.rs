//! How the host masks API keys in what it stores. It knows more kinds of secret than this one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::contract::{Message, js};

/// Captures the first six and the last four characters of a key, which stay readable.
static API_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(sk-[\w-]{3})[\w-]{8,}([\w-]{4})").expect("the pattern is valid")
});

pub fn redacted(message: Message) -> Message {
    let mut has_key = false;
    js::each_text(&message.value()["content"], &mut |text| has_key |= API_KEY.is_match(text));
    if has_key { message.edited(|fields| mask(&mut fields["content"])) } else { message }
}

fn mask(value: &mut Value) {
    match value {
        Value::String(text) => *text = API_KEY.replace_all(text, "${1}…${2}").into_owned(),
        Value::Array(items) => items.iter_mut().for_each(mask),
        Value::Object(fields) => fields.values_mut().for_each(mask),
        _ => {}
    }
}

#[test]
fn a_key_is_masked_in_text_and_in_arguments() {
    let said = |key: &str| {
        let call = serde_json::json!({ "type": "toolCall", "arguments": { "query": key } });
        let text =
            serde_json::json!({ "type": "text", "text": format!("a task-list, and {key}.") });
        Message::new(serde_json::json!({ "role": "assistant", "content": [text, call] }))
    };
    assert_eq!(redacted(said("sk-EXAMPLEexampleEXAMPLE0000")), said("sk-EXA…0000"));
}
