//! How stored messages are normalised before an engine gets them as history.

use std::collections::HashMap;

use serde_json::Value;

use super::entry::Entry;
use super::messages::with_text;
use super::provider;
use super::repair::missing_result;
use crate::contract::{Api, HEARTBEAT_ACK, HEARTBEAT_POLL, Message, Role, SILENT_REPLY};
use crate::host::blocks::text_block;

const NO_CONTENT: &str = "[the result had no content]";
const NO_REASONING: &str = "[the reasoning was left out]";

/// What decides how a history is normalised.
#[derive(Clone, Copy, Default)]
pub struct Policy {
    pub api: Api,
    pub tidies_blank_messages: bool,
}

pub struct History {
    policy: Policy,
    messages: Vec<Message>,
    /// The time of the compaction whose summary opens the history.
    compacted_at: Option<u64>,
    /// How many tool calls have used each normalised id.
    uses: HashMap<String, usize>,
    /// Maps each stored id to the normalised id of the last tool call that had it.
    renamed: HashMap<String, String>,
    /// How many made-up results end `messages`. They give way if a stored result follows.
    made_up: usize,
}

impl History {
    pub fn new(policy: Policy, summary: Option<Message>) -> Self {
        Self {
            policy,
            compacted_at: summary.as_ref().and_then(timestamp),
            messages: summary.into_iter().collect(),
            uses: HashMap::new(),
            renamed: HashMap::new(),
            made_up: 0,
        }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn extend(&mut self, entries: &[Entry]) {
        for entry in entries {
            self.push(&entry.message);
            self.messages.extend(entry.runtime_context.clone());
        }
        self.answer_open_calls();
    }

    fn push(&mut self, stored: &Message) {
        if stored.is_display_only() || self.policy.tidies_blank_messages && is_silent_reply(stored)
        {
            return;
        }
        let message = self.normalise(stored);
        let role = message.role();
        if role == Role::ToolResult {
            self.messages.truncate(self.messages.len() - self.made_up);
        } else {
            self.answer_open_calls();
        }
        self.made_up = 0;
        match self.messages.last_mut() {
            Some(last)
                if last.value()["content"] == HEARTBEAT_POLL && message.text() == HEARTBEAT_ACK =>
            {
                self.messages.pop();
            }
            Some(last) if last.role() == role && provider::merges(self.policy.api, role) => {
                *last = merged(last, &message);
            }
            _ => self.messages.push(message),
        }
    }

    /// Makes up an error result for each call of the last reply that has none.
    fn answer_open_calls(&mut self) {
        let Some(at) = self.messages.iter().rposition(|it| it.role() != Role::ToolResult) else {
            return;
        };
        let (reply, answered) = (self.messages[at].clone(), self.messages.len() - at - 1);
        for call in reply.tool_calls().skip(answered) {
            let result = missing_result(call.id, call.name, timestamp(&reply).unwrap_or_default());
            self.messages.push(result);
            self.made_up += 1;
        }
    }

    fn normalise(&mut self, stored: &Message) -> Message {
        match (stored.role(), stored.value()["content"].as_str()) {
            (Role::Assistant, Some(text)) => with_text(stored, text),
            (Role::Assistant, None) => {
                let reply = self.without_stale_reasoning(stored);
                self.with_replayed_ids(reply)
            }
            (Role::ToolResult, _) => self.normalise_result(stored),
            _ => stored.clone(),
        }
    }

    fn normalise_result(&self, stored: &Message) -> Message {
        stored.edited(|result| {
            if let Some(renamed) = stored.answers().and_then(|id| self.renamed.get(id)) {
                result["toolCallId"] = renamed.as_str().into();
            }
            if let Some(blocks) = result["content"].as_array_mut().filter(|it| it.is_empty())
                && self.policy.tidies_blank_messages
            {
                blocks.push(text_block(NO_CONTENT));
            }
            result.as_object_mut().map(|fields| fields.shift_remove("details"));
        })
    }

    /// Removes the reasoning that Anthropic signed before the last compaction.
    fn without_stale_reasoning(&self, reply: &Message) -> Message {
        let is_stale = self.policy.api == Api::Anthropic && timestamp(reply) < self.compacted_at;
        if !is_stale || !reply.has_reasoning() {
            return reply.clone();
        }
        let rest = reply.blocks().iter().filter(|block| block["type"] != "thinking");
        match Vec::from_iter(rest.cloned()) {
            rest if rest.is_empty() => with_text(reply, NO_REASONING),
            rest => reply.edited(|fields| fields["content"] = rest.into()),
        }
    }

    fn with_replayed_ids(&mut self, reply: Message) -> Message {
        if reply.tool_calls().next().is_none() {
            return reply;
        }
        reply.edited(|fields| {
            let blocks = fields["content"].as_array_mut().into_iter().flatten();
            for call in blocks.filter(|block| block["type"] == "toolCall") {
                let stored = call["id"].as_str().unwrap_or_default();
                call["id"] = self.rename(stored, reply.has_reasoning()).into();
            }
        })
    }

    /// Returns a call's id in the provider's form, and makes it unique.
    fn rename(&mut self, stored: &str, follows_reasoning: bool) -> String {
        let mut id = provider::replayed_id(self.policy.api, stored, follows_reasoning);
        let uses = self.uses.entry(id.clone()).or_default();
        *uses += 1;
        if *uses > 1 {
            id = format!("{id}r{uses}");
        }
        self.renamed.insert(stored.into(), id.clone());
        id
    }
}

fn timestamp(message: &Message) -> Option<u64> {
    message.value()["timestamp"].as_u64()
}

/// Says whether a finished reply has no block at all, or is the token for silence.
fn is_silent_reply(message: &Message) -> bool {
    let is_silence = |block: &Value| block["text"] == SILENT_REPLY;
    message.role() == Role::Assistant
        && !message.is_failed_reply()
        && message.value()["content"].as_array().is_some_and(|blocks| {
            blocks
                .last()
                .is_none_or(|last| is_silence(last) && message.tool_calls().next().is_none())
        })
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
