//! Kept means unchanged: compares each message that the plugin wrote with the host's original.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::row::prose;
use super::{Ledger, Rows, TracedCall, last_turn};
use crate::contract::{Marker, Message, Method, Role, ToolCall, js};
use crate::trace::{CallbackName, Kind};

/// The fields that may differ. In OpenClaw 2026.9.6, `normalizeMessagesForLlmBoundary` and the
/// converters of `@openclaw/ai` pass none of these on to a provider as they are.
const IGNORED: [&str; 12] = [
    // The host rewrites ids. Pairs are checked by position.
    "id",
    "toolCallId",
    // Stripped before a request.
    "details",
    // Records for the host's own transcript.
    "usage",
    "responseId",
    "responseModel",
    "idempotencyKey",
    "runId",
    "steerTargetRunId",
    "senderIsOwner",
    // A reply that is marked as failed is dropped, which is a loss.
    "stopReason",
    "errorMessage",
];

/// The host sends a signature only to the model that made it, and reads these for nothing else.
const SIGNER: [&str; 3] = ["api", "provider", "model"];

/// The host shows the model the minute in which a user's message was sent.
const MINUTE_MILLIS: f64 = 60_000.0;

/// An ellipsis, a text in brackets, or a word that is not part of an escape sequence.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"…|\.\.\.|\[[^\]\[]+\]|【[^】]+】|[&\\][A-Za-z]+|[A-Za-z]{4,}")
        .expect("the pattern is valid")
});

/// A message that the plugin created or changed, in `assemble`, a hook or a transcript rewrite.
pub struct WrittenMessage {
    pub event: usize,
    pub message: Message,
    /// How it differs from the host's message, if it is a copy of one and reaches the model.
    pub changes: Vec<Change>,
    /// Whether it belongs to the turn that is running.
    pub is_current: bool,
    /// Whether it belongs to the newest turn that its assembly was given.
    pub is_newest: bool,
    /// The position of its assembly.
    assembly: Option<usize>,
    original: Option<Message>,
}

/// A difference that nothing explains to the model.
#[derive(Clone)]
pub struct Change {
    /// The name of a field, or the type of a block that is missing.
    pub field: String,
    /// Whether the field is gone, and not merely different.
    pub is_lost: bool,
}

/// What identifies a message in all the forms in which the host hands it over.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Row(Marker),
    /// A call or a result, by the letters and digits of its id.
    Call(Role, String),
}

/// The forms in which the host has handed each message to the plugin so far.
struct Originals<'l> {
    rows: &'l Rows<'l>,
    seen: HashSet<u64>,
    by_key: HashMap<Key, Vec<Message>>,
}

impl Ledger<'_> {
    /// Returns the messages that the plugin wrote, each once and in order.
    pub fn written(&self) -> &[WrittenMessage] {
        self.written.get_or_init(|| self.read_written())
    }

    /// Returns the host's own messages in place of which the plugin wrote one.
    pub fn replaced_by<'l>(
        &'l self,
        written: &'l WrittenMessage,
    ) -> impl Iterator<Item = &'l Message> {
        let assembly = written.assembly.map(|position| &self.assemblies[position]);
        let inputs = assembly.into_iter().flat_map(|it| [it.input, self.opening_of(it).input]);
        inputs.flatten().chain(written.original.iter().filter(move |_| assembly.is_none()))
    }

    /// Describes the original of a message for a finding, such as "the reply of turn 3".
    pub fn describe(&self, written: &WrittenMessage) -> String {
        let first = written.original.iter().flat_map(Message::sightings).next();
        first.map_or("a tool result".into(), |it| self.rows.describe(it.marker))
    }

    fn read_written(&self) -> Vec<WrittenMessage> {
        let sent: HashSet<u64> =
            self.prompts().flat_map(|it| it.own_messages()).map(Message::id).collect();
        let mut originals =
            Originals { rows: &self.rows, seen: HashSet::new(), by_key: HashMap::new() };
        let (mut written, mut listed) = (Vec::new(), HashSet::new());
        for (index, event) in self.events.iter().enumerate() {
            let assembly = self.assemblies.binary_search_by_key(&index, |it| it.index).ok();
            let messages = match &event.kind {
                Kind::Call(call) => {
                    let placed = TracedCall { index, event, call };
                    call.params
                        .messages()
                        .iter()
                        .chain(&single_message(placed))
                        .for_each(|it| originals.add(it));
                    match assembly {
                        Some(position) => self.assemblies[position].made().to_vec(),
                        None if call.method == Method::Hook => {
                            call.returned().map(|it| replacements(&it.value)).unwrap_or_default()
                        }
                        None => continue,
                    }
                }
                Kind::Callback(it) if it.name == CallbackName::Rewrite && it.answer.is_ok() => {
                    replacements(&it.params["replacements"])
                }
                _ => continue,
            };
            for message in messages.into_iter().filter(|it| listed.insert(it.id())) {
                originals.seen.insert(message.id());
                let is_sent = assembly.is_none() || sent.contains(&message.id());
                let (original, changes) =
                    is_sent.then(|| originals.closest(&message)).flatten().unzip();
                let changes = changes.unwrap_or_default();
                let row = original.iter().flat_map(Message::sightings).next().map(|it| it.marker);
                let is_current = row
                    .and_then(|row| self.rows.place(row))
                    .is_some_and(|(turn, _)| Some(turn) == event.turn);
                let newest =
                    assembly.map_or(&[][..], |position| last_turn(self.assemblies[position].input));
                let is_newest = row.is_some_and(|row| newest.iter().any(|it| it.mentions(row)));
                written.push(WrittenMessage {
                    event: index,
                    message,
                    changes,
                    is_current,
                    is_newest,
                    assembly,
                    original,
                });
            }
        }
        written
    }
}

/// Returns the message that was passed to `ingest`, or to a hook that may replace it.
pub(super) fn single_message(TracedCall { call, .. }: TracedCall<'_>) -> Option<Message> {
    let params = &call.params.value;
    let message = match call.method {
        Method::Ingest => params.get("message"),
        Method::Hook => params["event"].get("message"),
        _ => None,
    };
    message.cloned().map(Message::new)
}

/// Returns the messages in a list of the form `[{ message }]`.
fn replacements(list: &Value) -> Vec<Message> {
    let messages = list.as_array().into_iter().flatten().map(|it| &it["message"]);
    messages.filter(|it| js::is_object(it)).cloned().map(Message::new).collect()
}

impl Originals<'_> {
    fn add(&mut self, message: &Message) {
        if self.seen.insert(message.id()) {
            for key in self.keys(message) {
                self.by_key.entry(key).or_default().push(message.clone());
            }
        }
    }

    /// A user message in which a label comes with the text is a quote, and has no key.
    fn keys(&self, message: &Message) -> Vec<Key> {
        let is_reply = message.role() == Role::Assistant;
        let sighted = message.sightings().iter().map(|it| it.marker).filter(|_| is_reply);
        let mut rows: Vec<_> = self.rows.spoken(message).iter().copied().chain(sighted).collect();
        rows.sort();
        rows.dedup();
        let ids = message.tool_calls().filter_map(|call| call.id).chain(message.answers());
        let calls = ids.map(|id| Key::Call(message.role(), ToolCall::key_of(id)));
        rows.into_iter().map(Key::Row).chain(calls).collect()
    }

    /// Returns the original from which a message differs least, and the differences.
    fn closest(&self, kept: &Message) -> Option<(Message, Vec<Change>)> {
        let candidates = self.keys(kept).iter().find_map(|key| self.by_key.get(key))?;
        if candidates.contains(kept) {
            return Some((kept.clone(), Vec::new()));
        }
        let compared = candidates.iter().map(|it| (it.clone(), compare(self.rows, it, kept)));
        compared.min_by_key(|(_, changes)| changes.len())
    }
}

fn compare(rows: &Rows<'_>, original: &Message, kept: &Message) -> Vec<Change> {
    let (old_text, text) = (String::from_iter(prose(original)), String::from_iter(prose(kept)));
    let is_labelled = || has_label(&text, &old_text);
    if original.role() != kept.role() {
        let is_spoken = !rows.spoken(kept).is_empty();
        return Vec::from_iter(is_spoken.then(|| Change::edited("role")));
    }
    let mut changes = Vec::new();
    compare_fields(original.value(), kept.value(), &mut changes);
    // The host merges neighbouring messages, of which an engine may keep only some.
    let places: Vec<_> = kept.sightings().iter().map(|it| rows.place(it.marker)).collect();
    let is_kept = |text: &str| {
        original.role() == Role::ToolResult
            || Marker::find_all(text).any(|it| places.contains(&rows.place(it.marker)))
    };
    if prose(original).any(|old| is_kept(old) && !text.contains(old)) && !is_labelled() {
        changes.push(Change { field: "text".into(), is_lost: text.trim().is_empty() });
    }
    for block in original.blocks().iter().filter(|block| block["type"] != "text") {
        let kind = block["type"].as_str().unwrap_or_default();
        match counterpart(block, kept) {
            Some(kept) => compare_fields(block, kept, &mut changes),
            None if kind == "image" && is_labelled() => {}
            None => changes.push(Change { field: kind.into(), is_lost: true }),
        }
    }
    changes.retain(|change| match change.field.as_str() {
        field if SIGNER.contains(&field) => kept.is_signed(),
        "timestamp" => kept.role() == Role::User,
        "media" => kept.image_count() == 0 && !is_labelled(),
        "senderName" => !original.value()["__openclaw"]["senderName"]
            .as_str()
            .is_some_and(|name| text.contains(name)),
        _ => true,
    });
    changes
}

/// Returns the block of a kept message that has the type and the first marker of the original.
fn counterpart<'m>(original: &Value, kept: &'m Message) -> Option<&'m Value> {
    let marker = |block: &Value| Marker::find_all(&block.to_string()).next().map(|it| it.marker);
    let candidates = || kept.blocks().iter().filter(|it| it["type"] == original["type"]);
    let same = || candidates().find(|it| *it == original);
    let unmarked = || candidates().find(|it| marker(it).is_none());
    same().or_else(|| candidates().find(|it| marker(it) == marker(original))).or_else(unmarked)
}

fn compare_fields(original: &Value, kept: &Value, changes: &mut Vec<Change>) {
    for (field, old) in original.as_object().into_iter().flatten() {
        let new = &kept[field];
        let is_same = match field.as_str() {
            _ if old == new => true,
            "content" => true,
            "__openclaw" => {
                compare_fields(old, new, changes);
                true
            }
            "isError" => js::is_truthy(old) == js::is_truthy(new),
            "timestamp" => old
                .as_f64()
                .zip(new.as_f64())
                .is_some_and(|(old, new)| (old - new).abs() < MINUTE_MILLIS),
            // Arguments that are no object are a defect of shape.
            "arguments" => {
                js::text(new).is_some()
                    || !js::is_nullish(new)
                        && (has_more_keys(new, old) || has_label(&texts_in(new), &texts_in(old)))
            }
            field => IGNORED.contains(&field),
        };
        changes.extend(
            (!is_same).then(|| Change { field: field.clone(), is_lost: js::is_nullish(new) }),
        );
    }
}

fn has_more_keys(new: &Value, old: &Value) -> bool {
    new.as_object().is_some_and(|new| new.keys().any(|key| old.get(key).is_none()))
}

fn texts_in(value: &Value) -> String {
    let mut texts = String::new();
    js::each_text(value, &mut |text| texts.extend([text, "\n"]));
    texts
}

/// Says whether a text has a remark, which its original lacks, that can tell the model of a change.
pub(super) fn has_label(text: &str, original: &str) -> bool {
    if is_ellipsis(inserted(text, original)) {
        return true;
    }
    let original = original.to_lowercase();
    let words: HashSet<_> = LABEL.find_iter(text).map(|it| it.as_str().to_lowercase()).collect();
    let is_new = |part: &str| part.split_whitespace().any(|word| !original.contains(word));
    words.iter().any(|it| !it.starts_with(['&', '\\']) && is_new(it))
}

/// Returns what stands in a text between the start and the end that it shares with its original.
fn inserted<'t>(text: &'t str, original: &str) -> &'t str {
    let is_same = |(one, other): &(u8, u8)| one == other;
    let head =
        text.floor_char_boundary(text.bytes().zip(original.bytes()).take_while(is_same).count());
    let (text, original) = (&text[head..], &original[head..]);
    let tail = text.bytes().rev().zip(original.bytes().rev()).take_while(is_same).count();
    &text[..text.ceil_char_boundary(text.len() - tail)]
}

/// An original may have an ellipsis of its own elsewhere, from an earlier cut.
fn is_ellipsis(text: &str) -> bool {
    ["…", "..."].contains(&text.trim_matches(|it: char| it.is_whitespace() || "[]".contains(it)))
}

impl Change {
    fn edited(field: &str) -> Self {
        Self { field: field.into(), is_lost: false }
    }
}
