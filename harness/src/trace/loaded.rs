//! The result of loading a plugin.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Loaded {
    pub plugin_id: String,
    /// The version that a modelled host reported to the plugin.
    pub host_version: String,
    /// The manifest's `kind`. `None` where there is no manifest, as with `--exec`.
    pub kinds: Option<Vec<String>>,
    /// The entry files that were run, relative to the plugin's folder.
    pub entries: Vec<String>,
    /// The engine ids of the full registration.
    pub engines: Vec<String>,
    pub tools: Vec<String>,
    /// What the model is told of each tool, by its name. It is recorded only on request.
    pub tool_definitions: BTreeMap<String, Value>,
    /// The declared tools that no tool profile lists, on a host that lets the manifest say so.
    pub tools_without_profile: Vec<String>,
    /// The engine ids that the plugin's README puts in the slot.
    pub readme_slots: Vec<String>,
    /// The names of the hooks that have a handler.
    pub hooks: Vec<String>,
    /// Why the host would not load the plugin, if it would not.
    pub refusal: Option<Refusal>,
    /// The faults for which the host would refuse the plugin. It was run as if they were mended.
    pub mended: Vec<Refusal>,
    /// Why ctxcheck cannot tell what the host makes of the plugin. The `help` is the step that would
    /// settle it.
    pub doubt: Option<Refusal>,
    /// Single registrations that the host turns down, and services that failed to start.
    pub dropped: Vec<Refusal>,
}

impl Loaded {
    pub fn has_engine(&self) -> bool {
        self.refusal.is_none() && !self.engines.is_empty()
    }

    /// Returns the doubt if the plugin gave no engine, which then may not be its fault.
    pub fn undecided(&self) -> Option<&Refusal> {
        self.doubt.as_ref().filter(|_| !self.has_engine())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// A stable name for the kind of fault, such as `async-register`.
    pub cause: String,
    /// What is wrong.
    pub message: String,
    /// What to change.
    pub help: String,
}

impl Refusal {
    pub fn new(cause: &str, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { cause: cause.into(), message: message.into(), help: help.into() }
    }

    /// The doubt about a plugin that needs a newer release than any recorded, and uses this name.
    pub fn unknown_name(name: &str) -> Self {
        Self::new(
            "unknown-name",
            format!("the plugin uses {name}, which no release that ctxcheck knows has"),
            "install an OpenClaw that the plugin's range admits, as with `npm install --save-dev \
             openclaw`, and put a Node that it supports first on the PATH",
        )
    }
}
