//! The parts of a user's `openclaw.json` that decide which engine runs, and with what options.

use serde_json::{Map, Value};

use crate::contract::js;

/// Shorter strings are too likely to be ordinary words of a report.
const MIN_SECRET_LENGTH: usize = 6;
/// A shorter start of a secret is its kind, such as `sk-proj-`, which engines compare with.
const TELLING_START: usize = 16;
const SECRET_KEY_PARTS: [&str; 9] =
    ["key", "token", "secret", "password", "passphrase", "credential", "auth", "header", "env"];

#[derive(Clone)]
pub struct OpenClaw {
    /// The `plugins` section. No other part of the file reaches the engine.
    pub plugins: Value,
    secrets: Vec<String>,
}

impl OpenClaw {
    pub fn parse(text: &str) -> Result<Self, String> {
        let file: Value =
            json5::from_str(text).map_err(|error| format!("it is not JSON5: {error}"))?;
        if !file.is_object() {
            return Err("it is no OpenClaw configuration, which is one object".into());
        }
        let mut secrets = Vec::new();
        collect_secrets(&file, &mut secrets);
        secrets.retain(|secret| secret.len() >= MIN_SECRET_LENGTH);
        // Engines print their options as JSON.
        let quoted: Vec<_> = secrets.iter().map(|it| Value::from(&**it).to_string()).collect();
        secrets.extend(quoted.iter().map(|it| it[1..it.len() - 1].to_owned()));
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Ok(Self { plugins: file["plugins"].clone(), secrets })
    }

    /// The engine id that the slot names.
    pub fn slot(&self) -> &str {
        let named = self.plugins["slots"]["contextEngine"].as_str().map(str::trim);
        named.filter(|id| !id.is_empty()).unwrap_or("legacy")
    }

    pub fn options(&self, plugin_id: &str) -> Map<String, Value> {
        self.plugins["entries"][plugin_id]["config"].as_object().cloned().unwrap_or_default()
    }

    /// The setting that keeps the plugin from loading, if one does.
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

    /// Whether the text holds a secret of the file, or the start of one that was too long for it.
    pub fn is_revealed_by(&self, text: &str) -> bool {
        let is_start = |secret: &str| text.len() >= TELLING_START && secret.starts_with(text);
        self.secrets.iter().any(|secret| text.contains(secret) || is_start(secret))
    }

    /// The text with every secret of the file taken out.
    pub fn redact(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }
}

impl std::fmt::Debug for OpenClaw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OpenClaw").field("slot", &self.slot()).finish_non_exhaustive()
    }
}

fn collect_secrets(value: &Value, secrets: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                let key = key.to_lowercase();
                if SECRET_KEY_PARTS.iter().any(|part| key.contains(part)) {
                    js::each_text(field, &mut |text| secrets.push(text.into()));
                }
                collect_secrets(field, secrets);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| collect_secrets(item, secrets)),
        Value::String(address) => {
            let Some((_, rest)) = address.split_once("://") else { return };
            let login = rest.split_once('@').map(|(login, _)| login);
            let query = rest.split_once('?').map(|(_, query)| query);
            let parts = login.into_iter().chain(query).flat_map(|part| part.split([':', '&', '=']));
            secrets.extend(parts.map(String::from));
        }
        _ => {}
    }
}
