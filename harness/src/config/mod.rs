//! What an author says about a plugin: `ctxcheck.toml`, and optionally a real `openclaw.json`.

mod expand;
mod openclaw;
mod parse;
mod secrets;
mod suggest;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::openclaw::OpenClaw;
pub use self::parse::{parse_json5, parse_toml};
pub use self::secrets::Secrets;
pub use self::suggest::{did_you_mean, guess_from};

pub const FILE_NAME: &str = "ctxcheck.toml";
pub const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The settings in `ctxcheck.toml`.
///
/// Strings in `options`, `env` and a service's settings may hold placeholders: `{model.url}`,
/// `{NAME.url}`, `{NAME.host}` and `{NAME.port}` for a service, and `{scratch}`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The version of this format: 1.
    pub version: Option<u32>,
    /// The engine id to put in the slot, for a plugin that registers several.
    pub engine: Option<String>,
    /// The plugin's options, as in `plugins.entries.<id>.config`.
    pub options: Map<String, Value>,
    /// Environment variables for the plugin. From your environment it inherits only `PATH` and the
    /// like.
    pub env: BTreeMap<String, String>,
    pub permissions: Permissions,
    pub intent: Intent,
    pub model: Model,
    /// Programs that the engine needs, by name.
    pub services: BTreeMap<String, Service>,
    pub backends: Backends,
    pub network: Network,
    pub files: Files,
    pub limits: Limits,
    pub diff: Diff,
    /// Levels that replace the rules' own, by rule id.
    pub rules: BTreeMap<String, RuleSetting>,
    /// The folder of the file, where services run.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub openclaw: Option<OpenClaw>,
    #[serde(skip)]
    pub secrets: Secrets,
}

/// What the plugin's instructions tell operators to allow. A host allows none of these by default.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Permissions {
    /// `hooks.allowConversationAccess`: hooks that see the conversation, such as `agent_end`.
    pub conversation_hooks: bool,
    /// `llm.allowModelOverride`: a `model` in `llm.complete`.
    pub model_override: bool,
    /// `llm.allowAgentIdOverride`: an `agentId` in `llm.complete`.
    pub agent_override: bool,
}

/// What the engine sets out to do. Each declaration turns some checks on and relaxes others.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Intent {
    /// It keeps every turn that it is given.
    pub stores_turns: bool,
    /// It can give back whatever it compacted.
    pub lossless: bool,
    /// It shows one session what was said in another of the same agent. `false` forbids that.
    pub recalls_across_sessions: Option<bool>,
    /// It shows one agent what was said to another. `false` forbids that.
    pub recalls_across_agents: Option<bool>,
    /// It shows a session what was said before a reset. `false` forbids that.
    pub carries_over_reset: Option<bool>,
    /// It summarises unasked only when the context fills this share of the budget, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub compacts_above: Option<f64>,
    /// It changes the texts, images or tool arguments of the messages that it shows, on purpose and
    /// without a label.
    pub rewrites: bool,
    /// It rewrites secrets in what it keeps.
    pub redacts: bool,
    /// Parts of session keys, such as `:cron:`, whose sessions it does not keep.
    pub excludes_keys: Vec<String>,
    pub recall: Option<RecallProbe>,
}

/// A tool call that finds a stored text. `{query}` in its arguments stands for a word of that text.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecallProbe {
    pub tool: String,
    pub arguments: Map<String, Value>,
}

/// The scripted model that answers the engine's own requests.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Model {
    /// Answers that replace the scripted summary. The first that matches is given.
    pub answers: Vec<Answer>,
    /// The length of an embedding, where the request names none.
    pub dimensions: Option<usize>,
    /// The context window, in tokens, of the model at `{model.url}`. The default is 128,000.
    pub window: Option<u32>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// Words that the request must hold. The default matches every request.
    #[serde(default)]
    pub when: String,
    pub text: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Service {
    /// The program and its arguments. `{port}` is the loopback port to listen on.
    pub command: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// An HTTP path that answers 2xx once the service is ready. By default, the service is ready
    /// once its port is open.
    pub ready: Option<String>,
    /// How long the service may take to become ready, in seconds. The default is 60.
    pub ready_seconds: Option<u32>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Backends {
    /// The programs, addresses, services and folders without which the engine still does its work.
    /// Their failure neither makes a run incomplete nor excuses a fault.
    pub optional: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Files {
    /// Files and folders outside the scratch folder that the engine may write to. Each must exist.
    /// A relative path starts at the folder of this file.
    pub allow_write: Vec<PathBuf>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// What else the engine may reach: `host`, `host:port`, a socket's path, or `*`.
    pub allow: Vec<String>,
}

/// The settings of `ctxcheck diff`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Diff {
    /// The shell command that builds the plugin in a checkout of `--base`, such as `npm run build`.
    pub build: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limits {
    /// How long one call may take, in seconds.
    pub deadline_seconds: f64,
    /// After how many seconds a scenario is cut short, and counts as incomplete.
    pub scenario_seconds: f64,
    /// How much memory the engine's process may use, in MiB.
    pub memory_mib: u32,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Error,
    Warning,
    Advice,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RuleSetting {
    Error,
    Warning,
    Advice,
    Off,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct ConfigError {
    pub path: PathBuf,
    pub problem: String,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Advice => "advice",
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { deadline_seconds: 20.0, scenario_seconds: 60.0, memory_mib: 2_048 }
    }
}

impl Limits {
    pub fn deadline(&self) -> Duration {
        Duration::from_secs_f64(self.deadline_seconds)
    }
}

impl Config {
    /// Says whether everything that the plugin can store is deleted with the scratch folder. Only
    /// then may two runs use the same ids. A service is assumed to keep its data there if it is
    /// given that folder.
    pub fn is_self_contained(&self) -> bool {
        let uses_scratch = |service: &Service| {
            service.command.iter().chain(service.env.values()).any(|it| it.contains("{scratch}"))
        };
        self.network.allow.is_empty()
            && self.files.allow_write.is_empty()
            && self.services.values().all(uses_scratch)
    }

    /// Reads a `ctxcheck.toml`, an `openclaw.json`, or one of each, told apart by their endings.
    pub fn read(paths: &[PathBuf]) -> Result<Self, ConfigError> {
        let (ours, hosts): (Vec<_>, Vec<_>) = paths.iter().partition(|path| is_toml(path));
        let mut config = read_one(&ours, FILE_NAME, Self::read_toml)?.unwrap_or_default();
        let secrets = &mut config.secrets;
        config.openclaw =
            read_one(&hosts, "openclaw.json", |path| OpenClaw::new(&expand::read(path)?, secrets))?;
        if let Some(slot) = config.named_slot().map(String::from) {
            config.secrets.exempt(&slot);
        }
        Ok(config)
    }

    fn read_toml(path: &Path) -> Result<Self, String> {
        let file = std::path::absolute(path).map_err(|cause| cause.to_string())?;
        let folder = file.parent().map(Path::to_owned).unwrap_or_default();
        let config = Self { folder, ..Self::parse(&read_text(path)?)? };
        match config.files.allow_write.iter().find(|it| !config.folder.join(it).exists()) {
            Some(absent) => {
                Err(format!("`files.allow-write` lists {absent:?}, which does not exist"))
            }
            None => Ok(config),
        }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut config: Self = parse_toml(text)?;
        config.secrets.collect(&config.options.clone().into());
        for env in [&config.env].into_iter().chain(config.services.values().map(|it| &it.env)) {
            config.secrets.collect(&json!(env));
        }
        for service in config.services.values() {
            config.secrets.collect_arguments(&service.command);
        }
        if let Some(version) = config.version.filter(|version| *version != VERSION) {
            return Err(format!(
                "this is version {version} of the format, and this ctxcheck reads version {VERSION}"
            ));
        }
        let Limits { deadline_seconds, scenario_seconds, .. } = config.limits;
        for (name, seconds) in [("deadline", deadline_seconds), ("scenario", scenario_seconds)] {
            if !(0.01..=86_400.0).contains(&seconds) {
                return Err(format!("`limits.{name}-seconds` must be from 0.01 to 86400"));
            }
        }
        if config.intent.compacts_above.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Err("`intent.compacts-above` must be from 0 to 1, such as 0.75".into());
        }
        Ok(config)
    }

    /// Returns the engine id that the user put in the slot, if they did.
    pub fn named_slot(&self) -> Option<&str> {
        self.openclaw.as_ref().map(OpenClaw::slot).or(self.engine.as_deref())
    }

    /// Returns the id in the memory slot. Without an `openclaw.json`, that is the plugin's own if it
    /// is of both kinds, since installing it then selects it for both slots.
    pub fn memory_slot<'a>(
        &'a self,
        plugin_id: &'a str,
        manifest: Option<&Value>,
    ) -> Option<&'a str> {
        let kinds = manifest.and_then(|manifest| manifest["kind"].as_array());
        let has_kind = |kind: &str| kinds.is_some_and(|kinds| kinds.contains(&kind.into()));
        match &self.openclaw {
            Some(host) => host.plugins["slots"]["memory"].as_str(),
            None => (has_kind("memory") && has_kind("context-engine")).then_some(plugin_id),
        }
    }

    /// Returns the `hooks` and `llm` of the plugin's entry in `openclaw.json`, with `[permissions]`
    /// on top.
    pub fn policy_for(&self, plugin_id: &str) -> Value {
        let mut policy = json!({});
        let entry = self.openclaw.as_ref().map(|host| &host.plugins["entries"][plugin_id]);
        for section in ["hooks", "llm"] {
            if let Some(given) = entry.map(|entry| &entry[section]).filter(|it| it.is_object()) {
                policy[section] = given.clone();
            }
        }
        let Permissions { conversation_hooks, model_override, agent_override } = self.permissions;
        let declared = [
            (conversation_hooks, "hooks", "allowConversationAccess"),
            (model_override, "llm", "allowModelOverride"),
            (agent_override, "llm", "allowAgentIdOverride"),
        ];
        for (_, section, setting) in declared.into_iter().filter(|(is_declared, ..)| *is_declared) {
            policy[section][setting] = true.into();
        }
        policy
    }

    pub fn redact(&self, text: &str) -> String {
        self.secrets.redact(text)
    }

    /// Returns what `files.allow-write` lists: each path as it is given, and with its links
    /// resolved.
    pub fn writable_paths(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.files.allow_write.iter().map(|path| self.folder.join(path));
        paths.flat_map(|path| [path.canonicalize(), std::path::absolute(path)]).flatten()
    }
}

/// Reads the one file of a kind, if there is one.
fn read_one<T>(
    paths: &[&PathBuf],
    kind: &str,
    read: impl FnOnce(&Path) -> Result<T, String>,
) -> Result<Option<T>, ConfigError> {
    match *paths {
        [] => Ok(None),
        [path] => {
            read(path).map(Some).map_err(|problem| ConfigError { path: path.clone(), problem })
        }
        [first, second, ..] => {
            let problem = format!(
                "a run reads one {kind}, and {} is given already; merge the two files",
                first.display()
            );
            Err(ConfigError { path: second.clone(), problem })
        }
    }
}

/// Finds the file with this name in any letter case, even if it is a broken link.
pub fn find_file(usual: &Path) -> Result<Option<PathBuf>, ConfigError> {
    let wanted = usual.file_name().unwrap_or_default();
    let entries = std::fs::read_dir(Path::new(".").join(usual.with_file_name("")));
    let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut found = names.filter(|name| name.eq_ignore_ascii_case(wanted));
    match (found.next(), found.next()) {
        (Some(one), Some(other)) => Err(ConfigError {
            path: usual.into(),
            problem: format!("both {one:?} and {other:?} are there; keep one"),
        }),
        (name, _) => Ok(name.map(|name| usual.with_file_name(name))),
    }
}

pub fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
}

pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err(format!("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20));
    }
    std::fs::read_to_string(path).map_err(|cause| format!("cannot read it: {cause}"))
}
