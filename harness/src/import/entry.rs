//! The entries of a transcript, reduced to what a scenario can express.

use std::path::Path;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde_json::Value;

use super::text::TextSummary;
use super::tree::Tree;
use crate::contract::{HEARTBEAT_ACK, HEARTBEAT_POLL, Message, Role, js};
use crate::scenario::script::Part;
use crate::scenario::{Failure, ToolResult};

/// How providers word the refusal of a request that is too long.
static OVERFLOW: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)context.(length|window|overflow)|too (long|large|many tokens)|maximum context")
        .expect("the pattern is valid")
});

pub struct Entry {
    pub time: Option<Timestamp>,
    pub kind: EntryKind,
}

pub enum EntryKind {
    User {
        text: TextSummary,
        has_image: bool,
        is_heartbeat: bool,
    },
    Assistant(Assistant),
    Result {
        call_id: String,
        text: TextSummary,
        ends: ToolResult,
    },
    Compaction,
    Reset,
    /// A message with a role of the host's own, such as a shell run.
    OtherMessage,
    /// An entry that the model never sees.
    Metadata,
}

pub struct Assistant {
    pub text: TextSummary,
    pub calls: Vec<Call>,
    pub has_reasoning: bool,
    pub is_heartbeat_ack: bool,
    pub failure: Option<Failure>,
    /// The size of the request, as the provider reported it.
    pub prompt_tokens: u64,
}

pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: TextSummary,
}

/// Collects the entries of one session, which form a tree.
pub struct Entries {
    file: String,
    keep_text: bool,
    tree: Tree<Entry>,
    damage: Vec<String>,
}

impl Entries {
    pub fn new(file: &Path, keep_text: bool) -> Self {
        Self { file: file.display().to_string(), keep_text, tree: Tree::new(), damage: Vec::new() }
    }

    /// Takes the JSON of one entry or of one exported event, or why that could not be read.
    pub fn add(&mut self, place: &str, json: Result<&str, String>) {
        match json.and_then(parse) {
            Ok(value) if value["traceSchema"].is_string() => self.add_exported(&value),
            Ok(value) => self.add_stored(&value),
            Err(problem) => self.damage.push(format!("{}, {place}: {problem}", self.file)),
        }
    }

    /// Returns the entries of the active branch, and the damage.
    pub fn into_active_branch(self) -> (Vec<Entry>, Vec<String>) {
        (self.tree.into_active_branch(), self.damage)
    }

    fn add_stored(&mut self, entry: &Value) {
        let kind = self.kind(entry["type"].as_str().unwrap_or_default(), &entry["message"]);
        self.tree.add(entry, Entry { time: time(&entry["timestamp"]), kind });
    }

    /// An export holds only the active branch, and events of the runtime beside it.
    fn add_exported(&mut self, event: &Value) {
        if event["source"] == "transcript" {
            let name = event["type"].as_str().unwrap_or_default().trim_start_matches("session.");
            let kind = self.kind(name, &event["data"]["message"]);
            self.tree.push(Entry { time: time(&event["ts"]), kind });
        }
    }

    fn kind(&self, name: &str, message: &Value) -> EntryKind {
        match name {
            "compaction" => EntryKind::Compaction,
            "reset" => EntryKind::Reset,
            "custom_message" | "branch_summary" => EntryKind::OtherMessage,
            _ if message.is_object() => self.message(&Message::new(message.clone())),
            _ => EntryKind::Metadata,
        }
    }

    fn message(&self, message: &Message) -> EntryKind {
        let (fields, words) = (message.value(), spoken(message));
        let text = |part| TextSummary::new(&words, part, self.keep_text);
        let has_image = message.image_count() > 0 || fields["__openclaw"]["media"].is_array();
        match message.role() {
            Role::User => EntryKind::User {
                text: text(Part::User),
                has_image,
                is_heartbeat: words == HEARTBEAT_POLL,
            },
            Role::Assistant if !message.is_display_only() => EntryKind::Assistant(Assistant {
                text: text(Part::Reply),
                calls: self.calls(message),
                has_reasoning: message.blocks_of("thinking").next().is_some(),
                is_heartbeat_ack: words.trim() == HEARTBEAT_ACK,
                failure: failure(fields),
                prompt_tokens: ["input", "cacheRead", "cacheWrite"]
                    .map(|name| fields["usage"][name].as_u64().unwrap_or(0))
                    .into_iter()
                    .fold(0, u64::saturating_add),
            }),
            Role::ToolResult => EntryKind::Result {
                call_id: message.answers().unwrap_or_default().into(),
                text: text(Part::Result),
                ends: match (fields["isError"] == true, has_image) {
                    (true, _) => ToolResult::Error,
                    (_, true) => ToolResult::Image,
                    _ => ToolResult::Ok,
                },
            },
            _ => EntryKind::OtherMessage,
        }
    }

    fn calls(&self, message: &Message) -> Vec<Call> {
        let calls = message.tool_calls().map(|call| Call {
            id: call.id.unwrap_or_default().into(),
            name: call.name.unwrap_or_default().into(),
            arguments: TextSummary::new(
                &call.block["arguments"].to_string(),
                Part::Arguments,
                self.keep_text,
            ),
        });
        calls.collect()
    }
}

/// The error never quotes the line, which is a part of the conversation.
fn parse(json: &str) -> Result<Value, String> {
    let json = js::replace_lone_surrogates(json);
    match serde_json::from_str::<Value>(&json) {
        Ok(value) if value["type"].is_string() => Ok(value),
        Ok(_) => Err("this is no entry of a transcript, since it has no `type`".into()),
        Err(error) if error.is_eof() => Err("the JSON is cut off".into()),
        Err(error) => Err(format!("the JSON is damaged at column {}", error.column())),
    }
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

fn spoken(message: &Message) -> String {
    let blocks = message.blocks_of("text").map(|block| &block["text"]);
    let texts = blocks.chain([&message.value()["content"]]).filter_map(Value::as_str);
    texts.collect::<Vec<_>>().join("\n")
}

fn failure(message: &Value) -> Option<Failure> {
    let why = message["errorMessage"].as_str().unwrap_or_default();
    match message["stopReason"].as_str()? {
        "aborted" => Some(Failure::Abort),
        "error" if OVERFLOW.is_match(why) => Some(Failure::Overflow),
        "error" => Some(Failure::BadRequest),
        _ => None,
    }
}
