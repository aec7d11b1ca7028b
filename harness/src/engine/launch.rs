//! Everything that one running copy of a plugin needs.

use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Probes, Scratch, Target, stores};
use crate::backend::Backend;
use crate::config::Config;
use crate::contract::Release;

#[derive(Clone)]
pub struct Launch {
    pub target: Target,
    pub config: Arc<Config>,
    /// An earlier build of the plugin, which the first process runs in place of `target`.
    pub predecessor: Option<(Target, Arc<Config>)>,
    pub release: Release,
    pub scratch: Rc<Scratch>,
    pub backend: Rc<Backend>,
    pub probes: Option<Arc<Probes>>,
    /// Records which of the plugin's functions run.
    pub counts_functions: bool,
    /// Whether to record the definitions of the plugin's tools, which runs their factories at load.
    pub describes_tools: bool,
    /// Waits for a debugger, and sets no deadline.
    pub inspect: bool,
    /// Copies what the plugin logs to our standard error.
    pub show_output: bool,
}

impl Launch {
    pub(super) fn deadline(&self) -> Duration {
        if self.inspect { Duration::MAX } else { self.config.limits.deadline() }
    }

    /// Returns the options that the user set, with stores redirected and placeholders filled in.
    pub(super) fn options(&self) -> io::Result<Value> {
        Ok(self.backend.expand(&stores::options(&self.config, &self.target, &self.scratch)?))
    }

    /// Returns the `openclaw.json` of the modelled gateway.
    pub(super) fn host_config(&self, options: &Value) -> Value {
        let id = self.target.name();
        let slot = self.config.named_slot().unwrap_or(id);
        let model = json!({
            "id": "m", "name": "m", "reasoning": false, "input": ["text"],
            "contextWindow": 64_000, "maxTokens": 4_096,
        });
        let mut entry = self.config.policy_for(id);
        (entry["enabled"], entry["config"]) = (true.into(), options.clone());
        let mut slots = json!({ "contextEngine": slot });
        if let Some(memory) = self.config.memory_slot(id, self.target.manifest()) {
            slots["memory"] = memory.into();
        }
        json!({
            "agents": {"defaults": {
                "model": {"primary": "mock/m"},
                "workspace": self.scratch.workspace().to_string_lossy(),
            }},
            "models": {"providers": {"mock": {
                "baseUrl": self.backend.expand_text("http://{model.host}:{model.port}/v1"),
                "apiKey": "mock-local",
                "api": "openai-completions",
                "models": [model],
            }}},
            "plugins": {
                "allow": [id],
                "slots": slots,
                "entries": {id: entry},
            },
        })
    }
}
