//! The sessions of one scenario, and the plugin's access to their transcripts.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::environment::Environment;
use super::flow::{Flow, describe};
use super::recorder::Scope;
use super::session::Session;
use crate::contract::{CompactResult, Message, Role};
use crate::scenario::keys;
use crate::trace::End;

pub struct Sessions {
    env: Rc<Environment>,
    by_name: RefCell<BTreeMap<String, Rc<Session>>>,
}

impl Sessions {
    pub fn new(env: Rc<Environment>) -> Self {
        Self { env, by_name: RefCell::default() }
    }

    /// Returns the scope of the session with this name, and creates the session if it is new.
    pub fn scope(&self, name: &str) -> Flow<Scope> {
        let known = self.by_name.borrow().get(name).cloned();
        let key = || keys::session_key(name, self.env.script.nonce);
        known.map_or_else(|| self.add(name, keys::split_name(name).0, key()), Ok).map(Scope::of)
    }

    pub fn add(&self, name: &str, agent: &str, key: String) -> Flow<Rc<Session>> {
        let session = Rc::new(Session::new(&self.env.process, &self.env.script, name, agent, key));
        self.by_name.borrow_mut().insert(name.into(), session.clone());
        self.write_store(&session).map(|()| session)
    }

    pub fn all(&self) -> Vec<Rc<Session>> {
        self.by_name.borrow().values().cloned().collect()
    }

    /// Creates the agent's folders. On a host with session files, also writes its list of sessions.
    pub fn write_store(&self, changed: &Session) -> Flow {
        let write = || {
            std::fs::create_dir_all(changed.agent_dir())?;
            if !self.env.profile.has_session_files {
                return Ok(());
            }
            let describe = |session: Rc<Session>| {
                let entry = json!({
                    "sessionId": session.id(),
                    "sessionFile": session.file(),
                    "updatedAt": self.env.author.now(),
                });
                (session.key.clone(), entry)
            };
            let siblings = self.all().into_iter().filter(|session| session.agent == changed.agent);
            let (path, store) =
                (changed.store_path(), siblings.map(describe).collect::<Map<_, _>>());
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, Value::Object(store).to_string())
        };
        write().map_err(|cause| End::Incomplete(format!("cannot write the session store: {cause}")))
    }

    pub fn with_id(&self, id: &Value) -> Option<Rc<Session>> {
        self.all().into_iter().find(|session| *id == session.id())
    }

    pub fn stored(&self, target: &Value) -> Result<Option<Rc<Session>>, String> {
        if ["sessionKey", "agentId"].iter().all(|name| !target[name].is_string()) {
            return Err("a transcript's target needs a sessionKey or an agentId".into());
        }
        Ok(self.with_id(&target["sessionId"]).filter(|session| session.has_transcript.get()))
    }

    pub fn rewrite(&self, session: &Session, params: &Value) -> Result<Value, String> {
        let replacements =
            params["replacements"].as_array().ok_or("replacements must be a list")?;
        let replacements = replacements.iter().map(|replacement| {
            let message = &replacement["message"];
            let is_message =
                Message::new(json!({ "role": message["role"] })).role() != Role::Unknown;
            Some((replacement["entryId"].as_str().filter(|_| is_message)?, message))
        });
        let replacements: HashMap<_, _> = replacements
            .collect::<Option<_>>()
            .ok_or("each replacement needs an entryId and a message")?;
        let is_replaced = |index: usize| {
            let transcript = session.transcript.borrow();
            transcript
                .entries()
                .get(index)
                .is_some_and(|entry| replacements.contains_key(entry.id.as_str()))
        };
        if self.env.profile.commits_turns() && session.current_input.get().is_some_and(is_replaced)
        {
            return Err("the user message of the running turn cannot be rewritten".into());
        }
        session.rewrite(&replacements).map_err(describe)
    }

    /// Switches to the successor session that the result names, if any. Says whether the session
    /// now has a different transcript.
    pub fn follow_successor(
        &self,
        session: &Session,
        result: &CompactResult,
        answer: &Value,
    ) -> Flow<bool> {
        let is_new = |id: &String| {
            self.env.profile.follows_successors && !id.trim().is_empty() && *id != session.id()
        };
        let Some(successor) = result.successor.clone().filter(is_new) else { return Ok(false) };
        // The host will append to this file, so it must be inside the scratch folder.
        let is_ours = |path: &&Path| {
            let resolved =
                path.canonicalize().ok().zip(self.env.process.scratch.path().canonicalize().ok());
            path.is_file() && resolved.is_some_and(|(path, scratch)| path.starts_with(scratch))
        };
        let written = answer["result"]["sessionFile"].as_str().map(Path::new).filter(is_ours);
        let has_kept_entries = session.follow(successor, written);
        self.write_store(session).map(|()| !has_kept_entries)
    }
}
