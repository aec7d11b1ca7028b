//! The parts of the gateway during one scenario. The gateway itself only orders their work.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::commit_queue::CommitQueue;
use super::compaction::Compactor;
use super::environment::Environment;
use super::instances::Instances;
use super::plugin::Plugin;
use super::sessions::Sessions;
use crate::contract::Message;
use crate::scenario::{Scenario, SeededRandom};

pub struct Gateway {
    pub env: Rc<Environment>,
    pub plugin: Rc<Plugin>,
    pub instances: Rc<Instances>,
    pub sessions: Rc<Sessions>,
    pub commits: CommitQueue,
    pub compactor: Compactor,
    pub prunes: bool,
    pub is_hurried: bool,
    pub random: SeededRandom,
    /// Each message as it is sent to the model, by its id, so that a summary is measured only once.
    pub converted: RefCell<HashMap<u64, Option<Message>>>,
}

impl Gateway {
    pub fn new(env: Rc<Environment>, scenario: &Scenario) -> Self {
        let plugin = Rc::new(Plugin::new(env.clone()));
        let instances = Rc::new(Instances::new(plugin.clone()));
        let sessions = Rc::new(Sessions::new(env.clone()));
        Self {
            commits: CommitQueue::default(),
            compactor: Compactor::new(plugin.clone(), instances.clone(), sessions.clone()),
            prunes: scenario.pruning,
            is_hurried: scenario.hurried,
            random: SeededRandom::new(env.script.seed, "host"),
            converted: RefCell::default(),
            env,
            plugin,
            instances,
            sessions,
        }
    }
}
