//! What every part of the gateway reads during one scenario, and where it records its events.

use std::cell::{Cell, Ref};
use std::rc::Rc;

use super::budget::Budget;
use super::messages::Author;
use super::profile::Profile;
use super::recorder::Recorder;
use super::shared::SharedHost;
use crate::contract::Runtime;
use crate::scenario::script::{Script, ScriptedTurn};
use crate::scenario::{DEFAULT_WINDOW, Scenario, SummariserMode, Via};
use crate::trace::Loaded;

pub struct Environment {
    pub process: Rc<SharedHost>,
    pub profile: &'static Profile,
    pub script: Script,
    pub recorder: Recorder,
    pub author: Author,
    pub window: Cell<u32>,
    pub summariser: Cell<SummariserMode>,
    /// The scenario's runtime, or else the one chosen for the first instance.
    pub runtime: Cell<Option<Runtime>>,
    /// False once the plugin is uninstalled, or if the configuration disables it.
    pub is_enabled: Cell<bool>,
    pub has_memory_plugin: Cell<bool>,
}

impl Environment {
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
            recorder: Recorder::new(clock.clone()),
            author: Author::new(script.model.clone(), process.profile.has_session_files, clock),
            script,
            window: scenario.window.unwrap_or(DEFAULT_WINDOW).into(),
            summariser: Cell::default(),
            runtime: scenario.runtime.into(),
            is_enabled: disabled.is_none().into(),
            has_memory_plugin: scenario.memory.into(),
            process,
        }
    }

    pub fn loaded(&self) -> Ref<'_, Loaded> {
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

    pub fn budget_of(&self, turn: &ScriptedTurn) -> Budget {
        Budget::new(self.profile, self.window.get(), turn.spec.via == Via::Chat)
    }
}
