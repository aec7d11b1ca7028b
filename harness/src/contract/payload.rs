//! The parameters or the result of one call.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Message, js};

/// A JavaScript value whose `messages` array, if it has one, is kept apart so that it can be shared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Payload {
    /// The value without its `messages` array. A `messages` that is not an array stays here.
    pub value: Value,
    pub messages: Option<Vec<Message>>,
}

impl Payload {
    pub fn new(mut value: Value) -> Self {
        let messages = match value.as_object_mut() {
            Some(fields) if fields.get("messages").is_some_and(Value::is_array) => {
                fields.shift_remove("messages")
            }
            _ => None,
        };
        let messages = match messages {
            Some(Value::Array(items)) => Some(items.into_iter().map(Message::new).collect()),
            _ => None,
        };
        Self { value, messages }
    }

    pub fn with_messages(value: Value, messages: Vec<Message>) -> Self {
        Self { value, messages: Some(messages) }
    }

    pub fn undefined() -> Self {
        Self::new(js::undefined())
    }

    pub fn messages(&self) -> &[Message] {
        self.messages.as_deref().unwrap_or_default()
    }

    /// Returns the keys whose value is defined, sorted.
    pub fn keys(&self) -> Vec<&str> {
        let fields = self.value.as_object().filter(|_| js::is_object(&self.value));
        let defined = fields.into_iter().flatten().filter(|(_, value)| !js::is_undefined(value));
        let mut keys: Vec<&str> = defined.map(|(key, _)| key.as_str()).collect();
        keys.extend(self.messages.as_ref().map(|_| "messages"));
        keys.sort_unstable();
        keys
    }

    /// Returns the whole value, with its messages put back.
    pub fn to_value(&self) -> Value {
        let mut value = self.value.clone();
        if let (Some(fields), Some(messages)) = (value.as_object_mut(), &self.messages) {
            fields
                .insert("messages".into(), messages.iter().map(Message::value).cloned().collect());
        }
        value
    }
}
