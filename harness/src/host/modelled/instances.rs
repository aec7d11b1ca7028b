//! What the host remembers of the engine from one instance to the next.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::environment::Environment;
use super::plugin::Plugin;
use super::quarantine::Quarantine;
use super::recorder::Scope;
use super::session::Session;
use crate::contract::{Instance, Method};
use crate::trace::Notice;

pub struct Instances {
    pub env: Rc<Environment>,
    pub plugin: Rc<Plugin>,
    pub quarantine: Quarantine,
    is_behind_bypass: Cell<bool>,
    last_maintained: RefCell<Option<Rc<Session>>>,
}

impl Instances {
    pub fn new(plugin: Rc<Plugin>) -> Self {
        let env = plugin.env.clone();
        Self {
            quarantine: Quarantine::new(env.profile.failure, env.process.setup.target.is_legacy()),
            is_behind_bypass: Cell::default(),
            last_maintained: RefCell::default(),
            env,
            plugin,
        }
    }

    /// Quarantines the engine if this host does so for such a failure, and says whether it does.
    pub fn note_failure(&self, scope: &Scope, operation: Method, is_for_turn: bool) -> bool {
        let applies = self.quarantine.applies(is_for_turn);
        if applies && self.quarantine.begin() {
            self.env.recorder.notice(scope, Notice::Quarantined { operation });
        }
        applies
    }

    /// Says whether a host that needs commits may use this instance. One that the host would bypass
    /// is used as if that were mended, if the setup asks for it.
    pub fn accepts_as_durable(&self, instance: &Instance) -> bool {
        let is_durable = instance.is_durable();
        let is_mended = !is_durable && self.env.process.setup.feed_bypassed;
        self.is_behind_bypass.update(|before| before || is_mended);
        is_durable || is_mended
    }

    pub fn is_behind_bypass(&self) -> bool {
        self.is_behind_bypass.get()
    }

    pub fn note_maintenance(&self, session: &Rc<Session>) {
        self.last_maintained.replace(Some(session.clone()));
    }

    /// Returns the session of the last `maintain`. A rewrite that arrives after that call applies
    /// to it.
    pub fn last_maintained(&self) -> Option<Rc<Session>> {
        self.last_maintained.borrow().clone()
    }
}
