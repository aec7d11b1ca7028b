//! What the host has stored of one session.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::entry::Entry;
use super::history::{History, Policy};
use crate::contract::Message;
use crate::scenario::SeededRandom;

/// The stored entries of a session. An entry's index is its `activeMessagePosition`, which no
/// compaction or reset changes.
pub struct Transcript {
    pub session_id: String,
    pub generation: String,
    policy: Policy,
    ids: SeededRandom,
    entries: Vec<Entry>,
    last_seq: u64,
    /// The id of the last event.
    leaf: Option<String>,
    /// The first entry after the last reset or compaction.
    start: usize,
    /// The summary that replaces the entries before `start`.
    summary: Option<Message>,
    /// The cached history, and the index of the first entry that it does not include yet.
    replayed: Option<(History, usize)>,
}

impl Transcript {
    pub fn new(session_id: String, policy: Policy) -> Self {
        let ids = SeededRandom::new(0, &session_id);
        Self {
            session_id,
            generation: ids.uuid(),
            policy,
            ids,
            entries: Vec::new(),
            last_seq: 0,
            leaf: None,
            start: 0,
            summary: None,
            replayed: None,
        }
    }

    /// Returns an empty transcript that takes this one's place under a new id.
    pub fn successor(&self, session_id: String) -> Self {
        Self::new(session_id, self.policy)
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn summary(&self) -> Option<&Message> {
        self.summary.as_ref()
    }

    /// Appends a message and returns its entry's index.
    pub fn append(&mut self, message: Message) -> usize {
        let (id, parent) = self.add_event();
        self.entries.push(Entry { id, parent, seq: self.last_seq, message, runtime_context: None });
        self.entries.len() - 1
    }

    /// Keeps the host's context message in the history, after the last entry.
    pub fn keep_runtime_context(&mut self, message: Message) {
        let count = self.entries.len();
        self.replayed.take_if(|(_, read)| *read == count);
        if let Some(last) = self.entries.last_mut() {
            last.runtime_context = Some(message);
        }
    }

    /// Hides the entries before `start` from the history. Returns the new event's id and its
    /// parent's id.
    pub fn cut(&mut self, start: usize, summary: Option<Message>) -> (String, Option<String>) {
        (self.start, self.summary, self.replayed) = (start, summary, None);
        self.add_event()
    }

    /// Removes this entry from the active branch if it is the last event, and returns its message.
    pub fn withdraw(&mut self, index: usize) -> Option<Message> {
        let is_last =
            self.entries.get(index).is_some_and(|entry| Some(&entry.id) == self.leaf.as_ref());
        let entry = self.entries.pop_if(|_| is_last)?;
        (self.leaf, self.replayed) = (entry.parent, None);
        Some(entry.message)
    }

    fn add_event(&mut self) -> (String, Option<String>) {
        let id = self.ids.uuid();
        self.last_seq += 1;
        (id.clone(), self.leaf.replace(id))
    }

    /// Returns the stored messages from `index` onwards.
    pub fn messages_from(&self, index: usize) -> Vec<Message> {
        self.entries.iter().skip(index).map(|entry| entry.message.clone()).collect()
    }

    /// Returns the history that `assemble` gets. Reads only the entries added since the last call.
    pub fn history(&mut self) -> &[Message] {
        let fresh = || (History::new(self.policy, self.summary.clone()), self.start);
        let (history, read) = self.replayed.get_or_insert_with(fresh);
        history.extend(&self.entries[*read..]);
        *read = self.entries.len();
        history.messages()
    }

    /// Returns the history as if the transcript ended before `index`.
    pub fn history_before(&self, index: usize) -> Vec<Message> {
        let mut history = History::new(self.policy, self.summary.clone());
        history.extend(
            self.entries.get(self.start..index.min(self.entries.len())).unwrap_or_default(),
        );
        history.messages().to_vec()
    }

    /// Replaces messages by entry id. The host starts a new branch before the first changed entry
    /// and appends the rest again, so each entry from there on gets a new id. Returns the index of
    /// that entry, and the result for the engine.
    pub fn rewrite(&mut self, replacements: &HashMap<&str, &Value>) -> (usize, Value) {
        let size = |message: &Value| message.to_string().len();
        let (mut first, mut count, mut freed) = (self.entries.len(), 0, 0);
        for (index, entry) in self.entries.iter_mut().enumerate() {
            let replacement = replacements.get(entry.id.as_str());
            let Some(new) = replacement.filter(|new| **new != entry.message.value()) else {
                continue;
            };
            freed += size(entry.message.value()).saturating_sub(size(new));
            entry.message = Message::new((*new).clone());
            first = first.min(index);
            count += 1;
        }
        let mut answer =
            json!({ "changed": count > 0, "bytesFreed": freed, "rewrittenEntries": count });
        if count == 0 {
            answer["reason"] = "no entry would change".into();
            return (first, answer);
        }
        self.leaf = self.entries[first].parent.clone();
        self.replayed = None;
        for entry in self.entries.split_off(first) {
            let index = self.append(entry.message);
            self.entries[index].runtime_context = entry.runtime_context;
        }
        (first, answer)
    }
}
