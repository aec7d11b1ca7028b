//! How the host masks API keys in what it stores.

use serde_json::Value;

use crate::contract::{Message, api_key, js};

pub fn redacted(message: Message) -> Message {
    let mut has_key = false;
    js::each_text(&message.value()["content"], &mut |text| {
        has_key |= api_key::find_all(text).next().is_some()
    });
    if has_key { message.edited(|fields| mask(&mut fields["content"])) } else { message }
}

fn mask(value: &mut Value) {
    match value {
        Value::String(text) => *text = api_key::mask(text).into_owned(),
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
