//! `{scratch}`, `{NAME.url}`, `{NAME.host}` and `{NAME.port}` in the configuration's strings.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::activity::MODEL;
use super::error::BackendError;
use crate::config::{Config, Service};
use crate::contract::js;

const FIELDS: [&str; 3] = ["url", "host", "port"];

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\{([\w-]+)(?:\.(\w+))?\}").expect("the placeholder pattern is valid")
});

#[derive(Clone)]
pub struct Placeholders {
    scratch: String,
    addresses: BTreeMap<String, SocketAddr>,
    /// What `{port}` stands for, within a service's own settings.
    own_port: Option<u16>,
}

impl Placeholders {
    pub fn new(scratch: &Path, model: SocketAddr) -> Self {
        let addresses = BTreeMap::from([(MODEL.to_owned(), model)]);
        Self { scratch: scratch.display().to_string(), addresses, own_port: None }
    }

    pub fn declare(&mut self, name: &str, address: SocketAddr) -> Result<(), BackendError> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        let problem = if name.is_empty() || !name.chars().all(is_plain) {
            "needs a name of ASCII letters, digits, `-` and `_`"
        } else if name == MODEL {
            "has the name of the scripted model; give it another"
        } else {
            self.addresses.insert(name.into(), address);
            return Ok(());
        };
        Err(BackendError::Service { name: name.into(), problem: problem.into() })
    }

    pub fn with_port(&self, port: u16) -> Self {
        Self { own_port: Some(port), ..self.clone() }
    }

    pub fn addresses(&self) -> impl Iterator<Item = &SocketAddr> {
        self.addresses.values()
    }

    pub fn expand(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => match self.as_port(text) {
                Some(port) => port.into(),
                None => self.expand_text(text).into(),
            },
            Value::Array(items) => items.iter().map(|item| self.expand(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (key.clone(), self.expand(field))).collect()
            }
            other => other.clone(),
        }
    }

    pub fn expand_text(&self, text: &str) -> String {
        let fill = |found: &Captures| self.lookup(found).unwrap_or_else(|| found[0].into());
        PATTERN.replace_all(text, fill).into_owned()
    }

    /// Rejects a string that is clearly a mistyped placeholder. Other braces are allowed, since
    /// they may be the plugin's own templates.
    pub fn check(&self, config: &Config) -> Result<(), BackendError> {
        for (setting, text) in settings(config) {
            if let Some(found) = PATTERN.captures_iter(text).find(|found| self.is_mistake(found)) {
                let names: Vec<_> = self.addresses.keys().map(String::as_str).collect();
                let known = format!(
                    "{{scratch}}, and {{NAME.url}}, {{NAME.host}} and {{NAME.port}} for: {}",
                    names.join(", ")
                );
                let placeholder = found[0].into();
                return Err(BackendError::Placeholder { setting, placeholder, known });
            }
        }
        Ok(())
    }

    fn is_mistake(&self, found: &Captures) -> bool {
        let is_known_name = self.addresses.contains_key(&found[1]);
        found.get(2).is_some_and(|field| FIELDS.contains(&field.as_str()) != is_known_name)
    }

    fn as_port(&self, text: &str) -> Option<u16> {
        let name = text.strip_prefix('{')?.strip_suffix(".port}")?;
        self.addresses.get(name).map(SocketAddr::port)
    }

    fn lookup(&self, found: &Captures) -> Option<String> {
        let address = self.addresses.get(&found[1]);
        Some(match (&found[1], found.get(2).map(|field| field.as_str())) {
            ("scratch", None) => self.scratch.clone(),
            ("port", None) => self.own_port?.to_string(),
            (_, Some("url")) => format!("http://{}", address?),
            (_, Some("host")) => address?.ip().to_string(),
            (_, Some("port")) => address?.port().to_string(),
            _ => return None,
        })
    }
}

/// Says whether a service's settings hold the address of the service `name`.
pub fn mentions(service: &Service, name: &str) -> bool {
    let mut found = texts_of(service).flat_map(|text| PATTERN.captures_iter(text));
    found.any(|found| &found[1] == name && found.get(2).is_some())
}

fn texts_of(service: &Service) -> impl Iterator<Item = &str> {
    service.command.iter().chain(service.env.values()).chain(&service.ready).map(String::as_str)
}

/// Returns every string that may hold placeholders, with the name of its setting.
fn settings(config: &Config) -> Vec<(String, &str)> {
    let mut settings = Vec::new();
    for (key, option) in &config.options {
        js::each_text(option, &mut |text| settings.push((format!("options.{key}"), text)));
    }
    settings.extend(config.env.iter().map(|(key, text)| (format!("env.{key}"), text.as_str())));
    for (name, service) in &config.services {
        settings.extend(texts_of(service).map(|text| (format!("services.{name}"), text)));
    }
    settings
}
