//! One `AgentMessage`, or whatever an engine put in its place.

use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::{Marker, MarkerMatch, fact, js, text_size};

/// An immutable message that is cheap to clone. Clones share cached measurements and an
/// [`id`](Message::id), by which the wire protocol refers to a message that it has already sent.
#[derive(Clone)]
pub struct Message(Arc<MessageData>);

struct MessageData {
    id: u64,
    value: Value,
    outline: CachedProperties,
    weight: OnceLock<u64>,
    tokenized: OnceLock<u64>,
    wide_bytes: OnceLock<u64>,
    sightings: OnceLock<Vec<MarkerMatch>>,
    facts: OnceLock<Vec<Marker>>,
}

/// Properties that are needed for every message at every request, and so are computed once.
struct CachedProperties {
    role: Role,
    images: usize,
    has_calls: bool,
    has_content: bool,
    is_failed_reply: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    User,
    Assistant,
    ToolResult,
    Custom,
    BashExecution,
    CompactionSummary,
    BranchSummary,
    /// Any other role, or no object at all. The host drops these.
    Unknown,
}

/// A `toolCall` block.
#[derive(Debug, Clone, Copy)]
pub struct ToolCall<'a> {
    pub id: Option<&'a str>,
    pub name: Option<&'a str>,
    pub block: &'a Value,
}

impl ToolCall<'_> {
    /// Returns the id without its punctuation, which the host strips when it builds a history.
    pub fn key(&self) -> String {
        Self::key_of(self.id.unwrap_or_default())
    }

    pub fn key_of(id: &str) -> String {
        Self::without_item(id).chars().filter(char::is_ascii_alphanumeric).collect()
    }

    /// Returns an id without the part that names an item of OpenAI's Responses API.
    pub fn without_item(id: &str) -> &str {
        id.split_once('|').map_or(id, |(call, _)| call)
    }
}

impl CachedProperties {
    fn of(value: &Value) -> Self {
        let role = match value["role"].as_str() {
            Some("user") => Role::User,
            Some("assistant") => Role::Assistant,
            Some("toolResult") => Role::ToolResult,
            Some("custom") => Role::Custom,
            Some("bashExecution") => Role::BashExecution,
            Some("compactionSummary") => Role::CompactionSummary,
            Some("branchSummary") => Role::BranchSummary,
            _ => Role::Unknown,
        };
        let content = &value["content"];
        let blocks = content.as_array().map_or(&[][..], Vec::as_slice);
        let count = |kind: &str| blocks.iter().filter(|block| block["type"] == kind).count();
        Self {
            role,
            images: count("image"),
            has_calls: role == Role::Assistant && count("toolCall") > 0,
            has_content: !js::is_nullish(content),
            is_failed_reply: matches!(value["stopReason"].as_str(), Some("error" | "aborted")),
        }
    }
}

impl Message {
    pub fn new(value: Value) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self(Arc::new(MessageData {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            outline: CachedProperties::of(&value),
            value,
            weight: OnceLock::new(),
            tokenized: OnceLock::new(),
            wide_bytes: OnceLock::new(),
            sightings: OnceLock::new(),
            facts: OnceLock::new(),
        }))
    }

    pub fn id(&self) -> u64 {
        self.0.id
    }

    pub fn value(&self) -> &Value {
        &self.0.value
    }

    /// Returns an edited copy of this message, with a new id.
    pub fn edited(&self, edit: impl FnOnce(&mut Value)) -> Self {
        let mut value = self.value().clone();
        edit(&mut value);
        Self::new(value)
    }

    pub fn role(&self) -> Role {
        self.0.outline.role
    }

    pub fn has_content(&self) -> bool {
        self.0.outline.has_content
    }

    /// Says whether the gateway wrote this reply for the user's eyes. The model never gets it.
    pub fn is_display_only(&self) -> bool {
        let fields = self.value();
        Self::names_the_gateway(fields["provider"].as_str(), fields["model"].as_str())
    }

    /// Says whether these are the provider and the model that mark the gateway's own messages.
    pub(crate) fn names_the_gateway(provider: Option<&str>, model: Option<&str>) -> bool {
        provider == Some("openclaw")
            && matches!(model, Some("gateway-injected" | "delivery-mirror"))
    }

    pub fn has_reasoning(&self) -> bool {
        self.blocks_of("thinking").next().is_some()
    }

    /// Says whether the provider has signed the reasoning of this reply.
    pub fn is_signed(&self) -> bool {
        let fields = ["thinkingSignature", "thoughtSignature"];
        self.blocks().iter().any(|block| fields.iter().any(|field| block[field].is_string()))
    }

    pub fn image_count(&self) -> usize {
        self.0.outline.images
    }

    /// Returns the content blocks; none when the content is a string.
    pub fn blocks(&self) -> &[Value] {
        self.value()["content"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.blocks().iter().filter(move |block| block["type"] == kind)
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = ToolCall<'_>> {
        let blocks = if self.0.outline.has_calls { self.blocks() } else { &[] };
        blocks.iter().filter(|block| block["type"] == "toolCall").map(|block| ToolCall {
            id: block["id"].as_str(),
            name: block["name"].as_str(),
            block,
        })
    }

    /// Returns the id of the call that this tool result answers.
    pub fn answers(&self) -> Option<&str> {
        (self.role() == Role::ToolResult).then(|| self.value()["toolCallId"].as_str())?
    }

    /// Says whether this is a reply that ended in an error or was aborted.
    pub fn is_failed_reply(&self) -> bool {
        self.0.outline.is_failed_reply
    }

    /// Returns each text that a model would read: content, reasoning, tool names and arguments, a
    /// summary.
    pub fn texts(&self) -> Vec<Cow<'_, str>> {
        let value = self.value();
        if value["excludeFromContext"] == true {
            return Vec::new();
        }
        let fields: &[&str] = match self.role() {
            Role::BashExecution => &["command", "output"],
            Role::CompactionSummary | Role::BranchSummary => &["summary"],
            _ => &["content"],
        };
        let mut texts: Vec<_> =
            fields.iter().filter_map(|field| js::text(&value[field])).map(Cow::from).collect();
        for block in self.blocks() {
            let fields = ["text", "thinking", "name"];
            texts.extend(fields.iter().filter_map(|field| js::text(&block[field])).map(Cow::from));
            texts.extend(block.get("arguments").map(|arguments| arguments.to_string().into()));
        }
        texts
    }

    pub fn text(&self) -> String {
        self.texts().join("\n")
    }

    /// Returns the markers in [`texts`](Message::texts), in order.
    pub fn sightings(&self) -> &[MarkerMatch] {
        self.0
            .sightings
            .get_or_init(|| self.texts().iter().flat_map(|text| Marker::find_all(text)).collect())
    }

    /// Returns the facts in [`texts`](Message::texts), in order.
    pub fn facts(&self) -> &[Marker] {
        self.0
            .facts
            .get_or_init(|| self.texts().iter().flat_map(|text| fact::find_all(text)).collect())
    }

    pub fn mentions(&self, marker: Marker) -> bool {
        self.sightings().iter().any(|sighting| sighting.marker == marker)
    }

    /// Returns the host's CJK-weighted length of the message's texts.
    pub(super) fn weight(&self) -> u64 {
        *self.0.weight.get_or_init(|| self.texts().iter().map(|text| text_size::weight(text)).sum())
    }

    /// Returns how many bytes of the message's texts are not ASCII.
    pub(super) fn wide_bytes(&self) -> u64 {
        let count =
            |text: &Cow<'_, str>| text.bytes().filter(|byte| !byte.is_ascii()).count() as u64;
        *self.0.wide_bytes.get_or_init(|| self.texts().iter().map(count).sum())
    }

    /// Returns a real tokenizer's count for the message's texts.
    pub(super) fn tokenized(&self) -> u64 {
        let count = || self.texts().iter().map(|text| text_size::tokenized(text)).sum();
        *self.0.tokenized.get_or_init(count)
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id() || self.value() == other.value()
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.value())
    }
}
