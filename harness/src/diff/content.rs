//! The content of an outline's entries: as text that reads alike on every run, and as a digest.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::config::Secrets;
use crate::contract::{Edge, Marker, Message, fact, js, zero_nonces};
use crate::scenario::script::Script;
use crate::stable::labels;
use crate::stable::volatile::Volatile;
use crate::trace::Thrown;

/// JavaScript words these errors itself, with the names of the code's variables.
const RUNTIME_ERRORS: [&str; 2] = ["TypeError", "ReferenceError"];

pub enum Content<'a> {
    Messages(&'a [Message]),
    Value(Value),
    Error(&'a Thrown),
}

/// A message, or a line of a field.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Passage {
    /// The message's role, or the field's path.
    pub label: String,
    pub text: String,
    /// All of a message's fields. They are shown only if nothing else differs.
    pub details: String,
}

/// Reads the contents of one trace.
pub struct Reader<'a> {
    script: &'a Script,
    generated: HashMap<Marker, &'a str>,
    volatile: &'a Volatile,
    /// How the path of the plugin's copy ends. The two builds are in different folders.
    copy: Option<String>,
    secrets: Vec<&'a Secrets>,
    /// The digests so far, since a message is in many requests.
    by_id: HashMap<u64, u64>,
    by_json: HashMap<u64, u64>,
}

impl From<Value> for Content<'_> {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl<'a> Reader<'a> {
    pub fn new(script: &'a Script, volatile: &'a Volatile, root: Option<&Path>) -> Self {
        Self {
            script,
            generated: labels::generated(script),
            volatile,
            copy: root.map(|root| format!("/plugin{}", root.display())),
            secrets: Vec::new(),
            by_id: HashMap::new(),
            by_json: HashMap::new(),
        }
    }

    pub fn redacting(self, secrets: Vec<&'a Secrets>) -> Self {
        Self { secrets, ..self }
    }

    pub(super) fn digest(&mut self, content: &Content<'_>) -> u64 {
        match content {
            Content::Messages(messages) => {
                let digests = messages.iter().map(|it| self.digest_message(it).to_le_bytes());
                hash(digests.collect::<Vec<_>>().as_flattened())
            }
            Content::Value(value) => self.digest_value(value),
            Content::Error(error) if RUNTIME_ERRORS.contains(&&*error.name) => hash(&error.name),
            Content::Error(error) => hash(self.normalise(&error.to_string())),
        }
    }

    fn digest_message(&mut self, message: &Message) -> u64 {
        let known = self.by_id.get(&message.id()).copied();
        let digest = known.unwrap_or_else(|| self.digest_value(message.value()));
        self.by_id.insert(message.id(), digest);
        digest
    }

    fn digest_value(&mut self, value: &Value) -> u64 {
        let json = hash(value.to_string());
        let known = self.by_json.get(&json).copied();
        let digest = known.unwrap_or_else(|| hash(self.as_text(value)));
        self.by_json.insert(json, digest);
        digest
    }

    pub(super) fn passages(&self, content: &Content<'_>) -> Vec<Passage> {
        let lines = |(label, text): (String, String)| {
            let (label, text) = (self.normalise(&label), self.normalise(&text));
            let passage = |line: &str| Passage {
                label: label.clone(),
                text: line.into(),
                details: "".into(),
            };
            text.split('\n').map(passage).collect::<Vec<_>>()
        };
        match content {
            Content::Messages(messages) => messages.iter().map(|it| self.passage(it)).collect(),
            Content::Value(value) => fields(value).into_iter().flat_map(lines).collect(),
            Content::Error(error) => lines(("threw".into(), error.to_string())),
        }
    }

    fn passage(&self, message: &Message) -> Passage {
        Passage {
            label: self.normalise(js::text(&message.value()["role"]).unwrap_or("no role")),
            text: self.normalise(&message.text()),
            details: self.as_text(message.value()),
        }
    }

    /// Returns the script's texts of which the content holds a part or the fact, by their index.
    pub(super) fn texts_in(&self, content: &Content<'_>) -> BTreeSet<u32> {
        let text = match content {
            Content::Messages(messages) => messages.iter().map(Message::text).collect(),
            Content::Value(value) => value.to_string(),
            Content::Error(_) => String::new(),
        };
        let markers = Marker::find_all(&text).map(|it| it.marker).chain(fact::find_all(&text));
        markers.filter(|it| self.script.block(*it).is_some()).map(|it| it.index).collect()
    }

    fn as_text(&self, value: &Value) -> String {
        let lines = fields(value).into_iter().map(|(path, text)| path + ": " + &text + "\n");
        self.normalise(&lines.collect::<String>())
    }

    fn normalise(&self, text: &str) -> String {
        let is_intact =
            |marker, text: &str| self.generated.get(&marker).is_some_and(|it| it.ends_with(text));
        let mut text = self.name_markers(&labels::fold(self.script, text, is_intact));
        text = self.secrets.iter().fold(zero_nonces(&text), |text, it| it.redact(&text));
        if let Some(copy) = &self.copy {
            text = text.replace(copy, "/plugin");
        }
        let nonce = format!("{:06}", self.script.nonce);
        self.volatile.replace_keeping_formats(text).replace(&nonce, "000000")
    }

    /// Names the markers of the texts that were not kept whole.
    fn name_markers(&self, text: &str) -> String {
        let (mut named, mut copied) = (String::new(), 0);
        for (found, range) in Marker::locate_all(text) {
            if self.script.block(found.marker).is_some() {
                let edge = if found.edge == Edge::Start { "start" } else { "end" };
                let name = labels::name(self.script, found.marker);
                named += &format!("{}<{edge} of {name}>", &text[copied..range.start]);
                copied = range.end;
            }
        }
        named + &text[copied..]
    }
}

/// Returns the path and the text of each defined field, in an order that does not depend on how the
/// value was built.
fn fields(value: &Value) -> Vec<(String, String)> {
    fn add(path: String, value: &Value, all: &mut Vec<(String, String)>) {
        match value {
            Value::String(text) if path.is_empty() || !could_be_literal(text) => {
                all.push((path, text.clone()));
            }
            Value::Array(items) if !items.is_empty() => {
                items.iter().enumerate().for_each(|(at, it)| add(format!("{path}[{at}]"), it, all));
            }
            Value::Object(fields) if !fields.is_empty() => {
                let mut fields = Vec::from_iter(fields);
                fields.sort_by_key(|(name, _)| *name);
                let dot = if path.is_empty() { "" } else { "." };
                for (name, field) in fields.into_iter().filter(|(_, it)| !js::is_undefined(it)) {
                    add(format!("{path}{dot}{name}"), field, all);
                }
            }
            // The provider counts these, and they follow from the requests before the message.
            Value::Number(count) if path.starts_with("usage.") && count.as_f64() != Some(0.0) => {
                all.push((path, "<count>".into()));
            }
            other => all.push((path, other.to_string())),
        }
    }
    let mut all = Vec::new();
    if !js::is_nullish(value) {
        add(String::new(), value, &mut all);
    }
    all
}

/// Says whether a string needs its quotes, to be told from another kind of value.
fn could_be_literal(text: &str) -> bool {
    matches!(text, "" | "true" | "false" | "null" | "[]" | "{}") || text.parse::<f64>().is_ok()
}

fn hash(bytes: impl AsRef<[u8]>) -> u64 {
    u64::from_le_bytes(*Sha256::digest(bytes).first_chunk().expect("a digest has 32 bytes"))
}
