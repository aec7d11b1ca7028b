//! The Codex runtime, which gives its thread an assembly as labelled text. This follows the code of
//! `@openclaw/codex` 2026.9.5.

use serde_json::{Value, json};

use super::assembly::Context;
use super::budget::Budget;
use super::messages::shorten;
use super::turn::Run;
use crate::contract::{Message, Role, js};
use crate::host::blocks::text_block;
use crate::trace::Notice;

/// The limit on one text, in characters, is a quarter of the whole within these bounds.
const TEXT_CHARS: (usize, usize) = (6_000, 128_000);

impl Run<'_> {
    /// Gives the thread the assembly, unless it already has one of the same epoch.
    pub fn project_onto_thread(&self, context: &mut Context) {
        let projection = &context.result["contextProjection"];
        let epoch =
            projection["epoch"].as_str().filter(|_| projection["mode"] == "thread_bootstrap");
        context.epoch = epoch.map(String::from);
        let held =
            self.scope.session.thread.take().filter(|(held, _)| Some(held.as_str()) == epoch);
        let messages = held.map(|(_, messages)| messages).unwrap_or_else(|| {
            let recorder = &self.env.recorder;
            recorder.notice(&self.scope, Notice::Projected { epoch: context.epoch.clone() });
            let (messages, is_cut) = flatten(&context.assembled, self.budget);
            if is_cut {
                recorder.notice(&self.scope, Notice::ProjectionCut);
            }
            messages
        });
        context.thread = Some(messages);
    }
}

/// Returns what the text holds of each of the newest messages, and whether older ones did not fit.
/// The messages stay apart, as they do under their labels in the text.
fn flatten(assembled: &[Message], budget: Budget) -> (Vec<Message>, bool) {
    let mut room = budget.projection_chars();
    let limit = (room / 4).clamp(TEXT_CHARS.0, TEXT_CHARS.1);
    let mut messages = Vec::from_iter(assembled.iter().filter_map(|it| flatten_one(it, limit)));
    let last_cut = messages.iter().rposition(|message| {
        let size = message.texts().iter().map(|text| text.encode_utf16().count()).sum();
        room.checked_sub(size).map(|left| room = left).is_none()
    });
    messages.drain(..last_cut.map_or(0, |last| last + 1));
    (messages, last_cut.is_some())
}

/// Keeps a message's texts and the names of its calls. Reasoning and arguments are left out.
fn flatten_one(message: &Message, limit: usize) -> Option<Message> {
    let text = |text: &Value| js::text(text).map(|text| text_block(&shorten(text, limit)));
    let block = |block: &Value| match block["type"].as_str()? {
        "text" => text(&block["text"]),
        "toolCall" => Some(json!({ "type": "toolCall", "id": block["id"], "name": block["name"] })),
        "image" if message.role() == Role::User => Some(block.clone()),
        _ => None,
    };
    if matches!(message.role(), Role::CompactionSummary | Role::BranchSummary) {
        return Some(message.clone());
    }
    let whole = text(&message.value()["content"]);
    let blocks = Vec::from_iter(whole.into_iter().chain(message.blocks().iter().filter_map(block)));
    if !blocks.is_empty() && blocks == message.blocks() {
        return Some(message.clone());
    }
    (!blocks.is_empty()).then(|| message.edited(|fields| fields["content"] = blocks.into()))
}
