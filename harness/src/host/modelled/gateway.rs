//! The state of the gateway during one scenario.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::commit_queue::CommitQueue;
use super::fault_state::FaultState;
use super::flow::Flow;
use super::instance::Quarantine;
use super::messages::Author;
use super::profile::Profile;
use super::recorder::{Recorder, Scope};
use super::session::Session;
use super::shared::SharedHost;
use crate::contract::{Message, Runtime};
use crate::scenario::keys;
use crate::scenario::script::Script;
use crate::scenario::{DEFAULT_WINDOW, Scenario, SeededRandom, SummariserMode};
use crate::trace::{End, Loaded};

pub struct Gateway {
    pub process: Rc<SharedHost>,
    pub profile: &'static Profile,
    pub script: Script,
    pub recorder: Recorder,
    pub author: Author,
    pub has_memory_plugin: Cell<bool>,
    pub prunes: bool,
    pub is_hurried: bool,
    pub random: SeededRandom,
    pub faults: FaultState,
    pub window: Cell<u32>,
    pub summariser: Cell<SummariserMode>,
    /// The scenario's runtime, or else the one chosen for the first instance.
    pub runtime: Cell<Option<Runtime>>,
    /// False once the plugin is uninstalled, or if the configuration disables it.
    pub is_enabled: Cell<bool>,
    pub quarantine: Quarantine,
    pub is_behind_bypass: Cell<bool>,
    pub commits: CommitQueue,
    /// The session of the last `maintain`. A rewrite that arrives after that call applies to it.
    pub last_maintained: RefCell<Option<Rc<Session>>>,
    /// Each message as it is sent to the model, by its id, so that a summary is measured only once.
    pub converted: RefCell<HashMap<u64, Option<Message>>>,
    sessions: RefCell<BTreeMap<String, Rc<Session>>>,
}

impl Gateway {
    pub fn new(process: Rc<SharedHost>, scenario: &Scenario) -> Self {
        let setup = &process.setup;
        let disabled =
            setup.config.openclaw.as_ref().and_then(|file| file.disabled_by(setup.target.name()));
        let (mut script, clock) = (process.script(scenario), process.backend.clock().clone());
        if setup.asks_questions {
            script.add_questions();
        }
        Self {
            profile: process.profile,
            is_hurried: scenario.hurried,
            random: SeededRandom::new(script.seed, "host"),
            faults: FaultState::default(),
            recorder: Recorder::new(clock.clone()),
            author: Author::new(script.model.clone(), process.profile.has_session_files, clock),
            script,
            has_memory_plugin: scenario.memory.into(),
            prunes: scenario.pruning,
            window: scenario.window.unwrap_or(DEFAULT_WINDOW).into(),
            summariser: Cell::default(),
            runtime: scenario.runtime.into(),
            is_enabled: disabled.is_none().into(),
            quarantine: Quarantine::new(process.profile.failure, setup.target.is_legacy()),
            is_behind_bypass: Cell::default(),
            commits: CommitQueue::default(),
            last_maintained: RefCell::default(),
            converted: RefCell::default(),
            sessions: RefCell::default(),
            process,
        }
    }

    pub fn loaded(&self) -> std::cell::Ref<'_, Loaded> {
        self.process.loaded.borrow()
    }

    pub fn runtime(&self) -> Runtime {
        self.runtime.get().unwrap_or(Runtime::Embedded)
    }

    /// Returns the engine id that the configuration names, or else the one that installing the
    /// plugin would select.
    pub fn slot(&self) -> String {
        let (named, loaded) = (self.process.setup.config.named_slot(), self.loaded());
        let other = loaded.engines.first().filter(|_| !loaded.engines.contains(&loaded.plugin_id));
        named.unwrap_or(other.unwrap_or(&loaded.plugin_id)).into()
    }

    /// Returns the scope of the session with this name, and creates the session if it is new.
    pub fn scope(&self, name: &str) -> Flow<Scope> {
        let known = self.sessions.borrow().get(name).cloned();
        let key = || keys::session_key(name, self.script.nonce);
        known
            .map_or_else(|| self.add_session(name, keys::split_name(name).0, key()), Ok)
            .map(Scope::of)
    }

    pub fn add_session(&self, name: &str, agent: &str, key: String) -> Flow<Rc<Session>> {
        let session = Rc::new(Session::new(&self.process, &self.script, name, agent, key));
        self.sessions.borrow_mut().insert(name.into(), session.clone());
        self.write_store(&session).map(|()| session)
    }

    pub fn sessions(&self) -> Vec<Rc<Session>> {
        self.sessions.borrow().values().cloned().collect()
    }

    /// Creates the agent's folders. On a host with session files, also writes its list of sessions.
    pub fn write_store(&self, changed: &Session) -> Flow {
        let write = || {
            std::fs::create_dir_all(changed.agent_dir())?;
            if !self.profile.has_session_files {
                return Ok(());
            }
            let describe = |session: Rc<Session>| {
                let entry = json!({
                    "sessionId": session.id(),
                    "sessionFile": session.file(),
                    "updatedAt": self.author.now(),
                });
                (session.key.clone(), entry)
            };
            let siblings =
                self.sessions().into_iter().filter(|session| session.agent == changed.agent);
            let (path, store) =
                (changed.store_path(), siblings.map(describe).collect::<Map<_, _>>());
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, Value::Object(store).to_string())
        };
        write().map_err(|cause| End::Incomplete(format!("cannot write the session store: {cause}")))
    }
}
