//! The parts of a user's `openclaw.json` that decide which engine runs, and with what options.

use serde_json::{Map, Value};

use super::Secrets;

#[derive(Clone)]
pub struct OpenClaw {
    /// The `plugins` section. No other part of the file reaches the engine.
    pub plugins: Value,
}

impl OpenClaw {
    /// Adds the secrets of the whole file to `secrets`.
    pub fn new(file: &Value, secrets: &mut Secrets) -> Result<Self, String> {
        if !file.is_object() {
            return Err("it is no OpenClaw configuration, which is one object".into());
        }
        secrets.collect(file);
        Ok(Self { plugins: file["plugins"].clone() })
    }

    /// Returns the engine id that the slot names.
    pub fn slot(&self) -> &str {
        let named = self.plugins["slots"]["contextEngine"].as_str().map(str::trim);
        named.filter(|id| !id.is_empty()).unwrap_or(crate::contract::LEGACY)
    }

    pub fn options(&self, plugin_id: &str) -> Map<String, Value> {
        self.plugins["entries"][plugin_id]["config"].as_object().cloned().unwrap_or_default()
    }

    /// Returns the setting that keeps the plugin from loading, if one does.
    pub fn disabled_by(&self, plugin_id: &str) -> Option<String> {
        let listed =
            |list: &str| self.plugins[list].as_array().map(|ids| ids.contains(&plugin_id.into()));
        if self.plugins["enabled"] == false {
            Some("plugins.enabled is false".into())
        } else if listed("deny") == Some(true) {
            Some(format!("plugins.deny lists \"{plugin_id}\""))
        } else if self.plugins["entries"][plugin_id]["enabled"] == false {
            Some(format!("plugins.entries.{plugin_id}.enabled is false"))
        } else {
            None
        }
    }
}

impl std::fmt::Debug for OpenClaw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OpenClaw").field("slot", &self.slot()).finish_non_exhaustive()
    }
}
