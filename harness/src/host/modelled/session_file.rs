//! The JSONL file in which the older hosts keep a transcript.

use std::cell::RefCell;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::entry::Entry;
use crate::backend::Clock;
use crate::contract::Message;

const FORMAT_VERSION: u32 = 3;

pub struct SessionFile {
    pub path: RefCell<PathBuf>,
    workspace: PathBuf,
    clock: Arc<Clock>,
}

/// Returns a message's timestamp in ISO 8601.
pub fn created_at(message: &Message) -> String {
    let millis = message.value()["timestamp"].as_i64().unwrap_or_default();
    format!("{:.3}", jiff::Timestamp::from_millisecond(millis).unwrap_or_default())
}

pub fn line_of(entry: &Entry) -> Value {
    json!({
        "type": "message",
        "id": entry.id,
        "parentId": entry.parent,
        "timestamp": created_at(&entry.message),
        "message": entry.message.value(),
    })
}

/// Reads the messages from a file that an engine wrote. Skips lines that are not messages.
pub fn read_messages(path: &Path) -> io::Result<Vec<Message>> {
    let text = fs::read_to_string(path)?;
    let lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let messages = lines.filter(|line| line["type"] == "message");
    Ok(messages.map(|mut line| Message::new(line["message"].take())).collect())
}

impl SessionFile {
    pub fn new(path: PathBuf, workspace: &Path, clock: Arc<Clock>) -> Self {
        Self { path: path.into(), workspace: workspace.into(), clock }
    }

    /// Appends lines to the file. Writes the header first if the file is new.
    pub fn append(&self, session_id: &str, lines: impl Iterator<Item = Value>) -> io::Result<()> {
        let path = self.path.borrow();
        let mut text = String::new();
        if !path.exists() {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let header = json!({
                "type": "session",
                "version": FORMAT_VERSION,
                "id": session_id,
                "timestamp": format!("{:.3}", self.clock.timestamp()),
                "cwd": self.workspace.to_string_lossy(),
            });
            text = format!("{header}\n");
        }
        text.extend(lines.map(|line| format!("{line}\n")));
        OpenOptions::new().create(true).append(true).open(&*path)?.write_all(text.as_bytes())
    }
}
