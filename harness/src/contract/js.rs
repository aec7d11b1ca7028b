//! JavaScript values that JSON would lose, written as objects with a `$js` tag.
//!
//! | Tag | Other fields | Value |
//! |---|---|---|
//! | `undefined` | | `undefined` |
//! | `number` | `text` | `NaN`, `Infinity`, `-Infinity` or `-0` |
//! | `bigint` | `text` | a BigInt |
//! | `set` | `items` | a Set |
//! | `broken-string` | `text`, `json` | a string with a lone surrogate: lossily, and as a JSON literal |
//! | `function` | `name` | from the host, a callback; from the engine, any function |
//! | `abort-signal` | | the signal of this call |
//! | `config` | | the host's configuration object |
//! | `object` | `entries` | a plain object that itself has a `$js` key |
//! | `unreadable` | `why` | a cycle, a throwing getter, or nesting past the limit |

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

pub const TAG: &str = "$js";

pub fn undefined() -> Value {
    json!({ TAG: "undefined" })
}

pub fn set(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    json!({ TAG: "set", "items": items.into_iter().map(Into::into).collect::<Vec<Value>>() })
}

pub fn function(name: &str) -> Value {
    json!({ TAG: "function", "name": name })
}

pub fn abort_signal() -> Value {
    json!({ TAG: "abort-signal" })
}

pub fn config() -> Value {
    json!({ TAG: "config" })
}

pub fn tag(value: &Value) -> Option<&str> {
    value.get(TAG)?.as_str()
}

pub fn is_undefined(value: &Value) -> bool {
    tag(value) == Some("undefined")
}

/// Says whether `value ?? fallback` would give the fallback.
pub fn is_nullish(value: &Value) -> bool {
    value.is_null() || is_undefined(value)
}

/// Says whether the value is a plain object, and not a tagged stand-in for something else.
pub fn is_object(value: &Value) -> bool {
    value.is_object() && tag(value).is_none_or(|tag| tag == "object")
}

pub fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(_) => true,
        Value::Object(_) => match tag(value) {
            Some("undefined") => false,
            Some("number" | "bigint") => {
                !matches!(value["text"].as_str(), Some("NaN" | "-0" | "0"))
            }
            _ => true,
        },
    }
}

/// Returns the text of a string, including one with a lone surrogate.
pub fn text(value: &Value) -> Option<&str> {
    match tag(value) {
        Some("broken-string") => value["text"].as_str(),
        _ => value.as_str(),
    }
}

/// Returns the first value with this tag, at any depth.
pub fn find<'a>(value: &'a Value, wanted: &str) -> Option<&'a Value> {
    match value {
        Value::Object(_) if tag(value) == Some(wanted) => Some(value),
        Value::Object(fields) => fields.values().find_map(|field| find(field, wanted)),
        Value::Array(items) => items.iter().find_map(|item| find(item, wanted)),
        _ => None,
    }
}

/// Says whether a string at any depth holds half of a character.
pub fn has_lone_surrogate(value: &Value) -> bool {
    find(value, "broken-string").is_some()
}

/// Replaces each lone surrogate in JSON text with U+FFFD. JavaScript writes one as an escape, which
/// is no valid text in Rust.
pub fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    // Whole pairs and escaped backslashes are matched too, so that the search skips them.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\\\")
            .expect("the pattern is valid")
    });
    ESCAPE.replace_all(json, |escape: &Captures<'_>| {
        escape.get(1).map_or(&escape[0], |_| "\u{fffd}").to_owned()
    })
}

/// Calls `visit` with every string at any depth, in order.
pub fn each_text<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match (text(value), value) {
        (Some(text), _) => visit(text),
        (_, Value::Object(fields)) => fields.values().for_each(|field| each_text(field, visit)),
        (_, Value::Array(items)) => items.iter().for_each(|item| each_text(item, visit)),
        _ => {}
    }
}

/// Describes a value in a few words, in JavaScript's terms.
pub fn describe(value: &Value) -> String {
    match (tag(value), value) {
        (Some("undefined"), _) => "undefined".into(),
        (Some("number"), _) => value["text"].as_str().unwrap_or("NaN").into(),
        (Some("bigint"), _) => "a BigInt".into(),
        (Some("set"), _) => "a Set".into(),
        (Some("function"), _) => "a function".into(),
        (Some("broken-string"), _) => "a string".into(),
        (Some("unreadable"), _) => value["why"].as_str().unwrap_or("an unreadable value").into(),
        (_, Value::Object(_)) => "an object".into(),
        (_, Value::Array(_)) => "an array".into(),
        (_, Value::String(text)) if text.len() > 80 => "a string".into(),
        _ => value.to_string(),
    }
}
