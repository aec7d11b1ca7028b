//! How stored messages are normalised before an engine gets them as history.

use std::collections::HashMap;

use serde_json::Value;

use super::messages::text_block;
use crate::contract::{HEARTBEAT_ACK, HEARTBEAT_POLL};
use crate::contract::{Message, Role};

#[derive(Default)]
pub struct History {
    messages: Vec<Message>,
    /// How many tool calls have used each normalised id.
    uses: HashMap<String, usize>,
    /// Maps each stored id to the normalised id of the last tool call that had it.
    renamed: HashMap<String, String>,
}

impl History {
    pub fn new(summary: Option<Message>) -> Self {
        Self { messages: summary.into_iter().collect(), ..Self::default() }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn push(&mut self, stored: &Message) {
        if stored.is_display_only() {
            return;
        }
        let message = self.tidy(stored);
        let role = message.role();
        match self.messages.last_mut() {
            Some(last)
                if last.value()["content"] == HEARTBEAT_POLL && message.text() == HEARTBEAT_ACK =>
            {
                self.messages.pop();
            }
            Some(last) if last.role() == role && matches!(role, Role::User | Role::Assistant) => {
                *last = merged(last, &message);
            }
            _ => self.messages.push(message),
        }
    }

    /// Normalises a message: makes call ids alphanumeric and unique, removes a result's `details`,
    /// and turns a reply that is a string into a text block.
    fn tidy(&mut self, stored: &Message) -> Message {
        if let (Role::Assistant, Some(text)) = (stored.role(), stored.value()["content"].as_str()) {
            return stored.edited(|reply| reply["content"] = Value::Array(vec![text_block(text)]));
        }
        if let Some(id) = stored.answers() {
            return stored.edited(|result| {
                if let Some(renamed) = self.renamed.get(id) {
                    result["toolCallId"] = renamed.as_str().into();
                }
                result.as_object_mut().map(|fields| fields.shift_remove("details"));
            });
        }
        if stored.tool_calls().next().is_none() {
            return stored.clone();
        }
        stored.edited(|reply| {
            let blocks = reply["content"].as_array_mut().into_iter().flatten();
            for call in blocks.filter(|block| block["type"] == "toolCall") {
                call["id"] = self.rename(call["id"].as_str().unwrap_or_default()).into();
            }
        })
    }

    fn rename(&mut self, stored: &str) -> String {
        let mut id: String = stored.chars().filter(char::is_ascii_alphanumeric).collect();
        let uses = self.uses.entry(id.clone()).or_default();
        *uses += 1;
        if *uses > 1 {
            id = format!("{id}r{uses}");
        }
        self.renamed.insert(stored.into(), id.clone());
        id
    }
}

fn merged(first: &Message, second: &Message) -> Message {
    let blocks_of = |message: &Message| match message.value()["content"].as_str() {
        Some(text) => vec![text_block(text)],
        None => message.blocks().to_vec(),
    };
    let (kept, taken): (_, &[&str]) = match first.role() {
        Role::User => (second, &[]),
        _ => (first, &["usage", "stopReason"]),
    };
    kept.edited(|merged| {
        merged["content"] = Value::Array([blocks_of(first), blocks_of(second)].concat());
        taken.iter().for_each(|key| merged[key] = second.value()[key].clone());
    })
}
