//! One session of one agent: its names, its transcript, and what the host remembers of it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::flow::Flow;
use super::history::Policy;
use super::redaction::redacted;
use super::session_file::{self, SessionFile};
use super::shared::SharedHost;
use super::transcript::Transcript;
use super::usage::Usage;
use crate::contract::Message;
use crate::scenario::SeededRandom;
use crate::scenario::script::{Script, TurnId};
use crate::trace::End;

pub struct Session {
    /// The session's name in the script.
    pub name: String,
    pub agent: String,
    pub key: String,
    /// Generates the ids of the session's runs, commits and subagents.
    pub ids: SeededRandom,
    pub transcript: RefCell<Transcript>,
    /// Whether the host has stored anything for the session, even just a header.
    pub has_transcript: Cell<bool>,
    pub is_bootstrapped: Cell<bool>,
    /// Whether the `session_start` hook has run for it.
    pub is_announced: Cell<bool>,
    /// The index of the running turn's user message.
    pub current_input: Cell<Option<usize>>,
    /// The index of the last user message whose turn was aborted.
    pub aborted_input: Cell<Option<usize>>,
    /// Whether the gateway was killed during the last turn.
    pub awaits_recovery: Cell<bool>,
    pub usage: Usage,
    /// The turns that the engine has served to completion since the last reset.
    pub told: RefCell<Vec<TurnId>>,
    /// The epoch and the messages of the persistent thread.
    pub thread: RefCell<Option<(String, Vec<Message>)>>,
    is_redacted: bool,
    folder: PathBuf,
    file: Option<SessionFile>,
}

impl Session {
    pub fn new(
        process: &SharedHost,
        script: &Script,
        name: &str,
        agent: &str,
        key: String,
    ) -> Self {
        let ids = SeededRandom::new(script.seed, &key);
        let (id, folder) = (ids.uuid(), process.scratch.state().join("agents").join(agent));
        let (workspace, clock) = (process.scratch.workspace(), process.backend.clock());
        let file = || SessionFile::new(file_in(&folder, &id), workspace, clock.clone());
        let policy = Policy {
            api: script.model.api(),
            tidies_blank_messages: process.profile.tidies_blank_messages,
        };
        Self {
            ids,
            name: name.into(),
            agent: agent.into(),
            key,
            file: process.profile.has_session_files.then(file),
            transcript: Transcript::new(id, policy).into(),
            has_transcript: Cell::default(),
            is_bootstrapped: Cell::default(),
            is_announced: Cell::default(),
            current_input: Cell::default(),
            aborted_input: Cell::default(),
            awaits_recovery: Cell::default(),
            usage: Usage::default(),
            told: RefCell::default(),
            thread: RefCell::default(),
            is_redacted: process.profile.redacts_transcript,
            folder,
        }
    }

    pub fn id(&self) -> String {
        self.transcript.borrow().session_id.clone()
    }

    pub fn len(&self) -> usize {
        self.transcript.borrow().entries().len()
    }

    /// Returns the `sessionFile` parameter. On a host without session files it is the session key.
    pub fn file(&self) -> String {
        self.file.as_ref().map_or_else(|| self.key.clone(), |file| text_of(&file.path.borrow()))
    }

    pub fn agent_dir(&self) -> String {
        text_of(&self.folder.join("agent"))
    }

    pub fn store_path(&self) -> PathBuf {
        self.folder.join("sessions/sessions.json")
    }

    /// Returns the `sessionTarget` of most calls.
    pub fn target(&self) -> Value {
        self.target_in(&self.store_path())
    }

    /// Returns the `sessionTarget` of a commit, which names the agent's database.
    pub fn durable_target(&self) -> Value {
        self.target_in(&self.folder.join("agent/openclaw-agent.sqlite"))
    }

    fn target_in(&self, store: &Path) -> Value {
        json!({
            "agentId": self.agent,
            "sessionId": self.id(),
            "sessionKey": self.key,
            "storePath": text_of(store),
        })
    }

    /// Stores a message and returns its entry's index.
    pub fn append(&self, message: Message) -> Flow<usize> {
        let message = if self.is_redacted { redacted(message) } else { message };
        let index = self.transcript.borrow_mut().append(message);
        self.write_entries_from(index).map(|()| index)
    }

    /// Stores an empty transcript, if there is none.
    pub fn create_transcript(&self) -> Flow {
        self.write_entries_from(self.len())
    }

    /// Replaces the entries before `first_kept` with a summary. Returns the first kept entry's id.
    pub fn summarise(&self, first_kept: usize, summary: Message) -> Flow<Option<String>> {
        let mut transcript = self.transcript.borrow_mut();
        let (id, parent) = transcript.cut(first_kept, Some(summary.clone()));
        let kept = transcript.entries().get(first_kept).map(|entry| entry.id.clone());
        let line = json!({
            "type": "compaction",
            "id": id,
            "parentId": parent,
            "timestamp": session_file::created_at(&summary),
            "summary": summary.value()["summary"],
            "firstKeptEntryId": kept,
            "tokensBefore": summary.value()["tokensBefore"],
        });
        self.write(&transcript.session_id, std::iter::once(line)).map(|()| kept)
    }

    pub fn rewrite(&self, replacements: &HashMap<&str, &Value>) -> Flow<Value> {
        let (first, answer) = self.transcript.borrow_mut().rewrite(replacements);
        self.write_entries_from(first).map(|()| answer)
    }

    pub fn reset(&self) {
        match &self.file {
            Some(file) => {
                let id = self.ids.uuid();
                file.path.replace(file_in(&self.folder, &id));
                self.transcript.replace_with(|old| old.successor(id));
                self.has_transcript.set(false);
            }
            None => {
                let end = self.len();
                self.transcript.borrow_mut().cut(end, None);
            }
        }
        self.usage.clear();
        self.aborted_input.take();
        self.told.take();
        self.thread.take();
    }

    /// Switches to the session id that a compaction returned, and says whether the entries are
    /// kept. A host with session files keeps its file unless the engine wrote another. A host
    /// without them finds nothing stored under the new id.
    pub fn follow(&self, successor: String, written: Option<&Path>) -> bool {
        let mut next = self.transcript.borrow().successor(successor);
        if let Some(file) = &self.file {
            let written = written.filter(|path| *path != *file.path.borrow());
            let read =
                written.and_then(|path| Some((path, session_file::read_messages(path).ok()?)));
            let Some((path, messages)) = read else {
                self.transcript.borrow_mut().session_id = next.session_id;
                return true;
            };
            file.path.replace(path.into());
            for message in messages {
                next.append(message);
            }
        }
        self.transcript.replace(next);
        self.usage.clear();
        self.is_bootstrapped.set(false);
        false
    }

    fn write_entries_from(&self, index: usize) -> Flow {
        let transcript = self.transcript.borrow();
        let lines = transcript.entries()[index..].iter().map(session_file::line_of);
        self.write(&transcript.session_id, lines)
    }

    fn write(&self, session_id: &str, lines: impl Iterator<Item = Value>) -> Flow {
        self.has_transcript.set(true);
        let written = self.file.as_ref().map_or(Ok(()), |file| file.append(session_id, lines));
        written.map_err(|cause| End::Incomplete(format!("cannot write a transcript: {cause}")))
    }
}

fn file_in(folder: &Path, session_id: &str) -> PathBuf {
    folder.join("sessions").join(format!("{session_id}.jsonl"))
}

pub fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
