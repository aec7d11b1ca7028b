//! The result of loading a plugin.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Loaded {
    pub plugin_id: String,
    /// The manifest's `kind`. `None` where there is no manifest, as with `--exec`.
    pub kinds: Option<Vec<String>>,
    /// The entry files that were run, relative to the plugin's folder.
    pub entries: Vec<String>,
    /// The engine ids of the full registration.
    pub engines: Vec<String>,
    pub tools: Vec<String>,
    /// The declared tools that no tool profile lists, on a host that lets the manifest say so.
    pub tools_without_profile: Vec<String>,
    /// The engine ids that the plugin's README puts in the slot.
    pub readme_slots: Vec<String>,
    /// The names of the hooks that have a handler.
    pub hooks: Vec<String>,
    /// Why the host would not load the plugin, if it would not.
    pub refusal: Option<Refusal>,
    /// Single registrations that the host turns down, and services that failed to start.
    pub dropped: Vec<Refusal>,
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
