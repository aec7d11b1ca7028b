//! The messages that the host writes.

use std::sync::Arc;

use serde_json::{Value, json};

use super::provider;
use crate::backend::Clock;
use crate::contract::{Message, RUNTIME_CONTEXT_START, Role, tokens};
use crate::host::blocks::{image_block, result_content, text_block};
use crate::host::model::ModelMessage;
use crate::scenario::script::ENVELOPE_WORD;
use crate::scenario::{Model, ToolResult};

const CUT: &str = "\n[cut]\n";

pub struct Author {
    model: Model,
    /// Whether a user message's content is a list of blocks even when there is no image.
    prefers_blocks: bool,
    clock: Arc<Clock>,
}

fn call_block((id, name, arguments): (&str, &str, Value)) -> Value {
    let mut block = json!({ "type": "toolCall", "id": id, "name": name });
    block["arguments"] = arguments;
    block
}

/// Returns a group chat's message behind the blocks of metadata that the oldest hosts store with it.
pub fn enveloped(text: &str, sender: &str) -> String {
    let chat = json!({ "message_id": ENVELOPE_WORD, "sender": sender, "is_group_chat": true });
    let block = |label, fields| format!("{label} (untrusted metadata):\n```json\n{fields:#}\n```");
    let sender = json!({ "label": sender, "name": sender });
    [block("Conversation info", chat), block("Sender", sender), text.into()].join("\n\n")
}

/// Returns the message with a media note in place of its image.
pub fn with_media_note(message: &Message) -> Message {
    message.edited(|fields| {
        fields["content"] = message.text().into();
        fields["__openclaw"]["media"] = json!([{ "contentType": "image/png", "kind": "image" }]);
    })
}

/// Returns the message with its image restored, if it has a media note.
pub fn with_media(message: &Message) -> Message {
    let has_note = || message.value()["__openclaw"]["media"].is_array();
    if message.role() != Role::User || !has_note() || message.blocks_of("image").next().is_some() {
        return message.clone();
    }
    message.edited(|fields| fields["content"] = json!([text_block(&message.text()), image_block()]))
}

/// Removes the middle of the text if it is longer than `limit`, by the host's character weights.
pub fn shorten(text: &str, limit: usize) -> String {
    if tokens::weight(text) <= limit as u64 {
        return text.into();
    }
    let half = (limit.saturating_sub(CUT.len()) / 2) as u64;
    let (head, tail) = (bytes_within(text.chars(), half), bytes_within(text.chars().rev(), half));
    [&text[..head], CUT, &text[text.len() - tail..]].concat()
}

/// Returns a copy of the message whose whole content is this text.
pub fn with_text(message: &Message, text: &str) -> Message {
    message.edited(|message| message["content"] = json!([text_block(text)]))
}

fn bytes_within(characters: impl Iterator<Item = char>, limit: u64) -> usize {
    let mut weight = 0;
    let kept = characters.take_while(|character| {
        weight += tokens::weight_of_char(*character);
        weight <= limit
    });
    kept.map(char::len_utf8).sum()
}

impl Author {
    pub fn new(model: Model, prefers_blocks: bool, clock: Arc<Clock>) -> Self {
        Self { model, prefers_blocks, clock }
    }

    /// Returns the time in milliseconds. It never repeats, since engines use it to tell messages
    /// apart.
    pub fn now(&self) -> u64 {
        self.clock.tick()
    }

    pub fn user(&self, text: &str, has_image: bool) -> Message {
        Message::new(self.user_fields(text, has_image))
    }

    /// Returns a user message in the form that the transcript stores.
    pub fn admitted(&self, text: &str, has_image: bool, run_id: &str) -> Message {
        let mut message = self.user_fields(text, has_image);
        if !self.prefers_blocks {
            message["idempotencyKey"] = format!("{run_id}:user").into();
            message["__openclaw"] = json!({ "senderIsOwner": true });
        }
        Message::new(message)
    }

    fn user_fields(&self, text: &str, has_image: bool) -> Value {
        let content = match (has_image, self.prefers_blocks) {
            (true, _) => json!([text_block(text), image_block()]),
            (false, true) => json!([text_block(text)]),
            (false, false) => text.into(),
        };
        json!({ "role": "user", "content": content, "timestamp": self.now() })
    }

    /// Returns the context message that some hosts add to each request. It has the role `custom` if
    /// it stays in the history.
    pub fn runtime_context(&self, event: Option<&str>) -> Message {
        let event = event.map(|event| format!("## Events\n{event}\n")).unwrap_or_default();
        let text = format!(
            "{RUNTIME_CONTEXT_START}\n{event}## Active Subagents\nnone\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"
        );
        if !provider::keeps_runtime_context(&self.model) {
            return Message::new(json!({ "role": "user", "content": text, "timestamp": 0 }));
        }
        Message::new(json!({
            "role": "custom",
            "customType": "openclaw.runtime-context",
            "content": text,
            "display": false,
            "details": { "source": "openclaw-runtime-context", "runtimeContextCarrier": true },
            "timestamp": self.now(),
        }))
    }

    pub fn reply(&self, speech: ModelMessage, run_id: &str, prompt_tokens: u64) -> Message {
        let stop_reason = match speech.calls.is_empty() {
            _ if speech.is_cut_off => "length",
            true => "stop",
            false => "toolUse",
        };
        let reasoning =
            speech.reasoning.map(|text| json!({ "type": "thinking", "thinking": text }));
        let text = (!speech.text.is_empty()).then(|| text_block(speech.text));
        let calls = speech.calls.into_iter().map(call_block);
        let content = reasoning.into_iter().chain(text).chain(calls).collect();
        let mut message = self.assistant(content, stop_reason, prompt_tokens);
        provider::sign(&mut message, &self.model);
        if !self.prefers_blocks {
            provider::describe_response(&mut message, &self.model);
            message["__openclaw"] = json!({ "runId": run_id });
        }
        Message::new(message)
    }

    /// Returns the empty assistant message that records a refused or aborted request.
    pub fn failure(&self, stop_reason: &str, why: &str) -> Message {
        let mut message = self.assistant(json!([]), stop_reason, 0);
        message["errorMessage"] = why.into();
        Message::new(message)
    }

    /// Returns an assistant message with text that the host wrote itself.
    pub fn notice(&self, text: &str) -> Message {
        Message::new(self.assistant(json!([text_block(text)]), "stop", 0))
    }

    /// Returns the message in which the gateway tells the user that a tool is still running. No two
    /// have the same text, so that none looks like a copy of another.
    pub fn progress(&self) -> Message {
        self.notice(&format!("Still working on it ({}).", self.now())).edited(|fields| {
            fields["provider"] = "openclaw".into();
            fields["model"] = "gateway-injected".into();
        })
    }

    fn assistant(&self, content: Value, stop_reason: &str, input: u64) -> Value {
        let output = if input == 0 { 0 } else { 5 };
        let mut message = json!({
            "role": "assistant",
            "content": null,
            "api": self.model.api().host_name(),
            "provider": self.model.provider,
            "model": self.model.id,
            "usage": {
                "input": input,
                "output": output,
                "cacheRead": 0,
                "cacheWrite": 0,
                "totalTokens": input + output,
                "cost": { "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0 },
            },
            "stopReason": stop_reason,
            "timestamp": self.now(),
        });
        message["content"] = content;
        message
    }

    pub fn tool_result(&self, id: &str, name: &str, text: &str, ends: ToolResult) -> Message {
        Message::new(json!({
            "role": "toolResult",
            "toolCallId": id,
            "toolName": name,
            "content": result_content(text, ends),
            "details": { "kind": "text" },
            "isError": ends == ToolResult::Error,
            "timestamp": self.now(),
        }))
    }

    pub fn summary(&self, text: &str, tokens_before: u64) -> Message {
        Message::new(json!({
            "role": "compactionSummary",
            "summary": text,
            "tokensBefore": tokens_before,
            "timestamp": self.now(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_weighs_wide_characters_as_the_host_does() {
        for (character, kept) in [("a", 400), ("😀", 200), ("中", 100)] {
            let short = shorten(&character.repeat(1_000), 400 + CUT.len());
            assert_eq!(short.replace(CUT, ""), character.repeat(kept));
        }
    }
}
