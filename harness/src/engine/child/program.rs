//! The command line, the environment and the first request of an engine's process.

use std::io;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use tokio::process::Command;

use super::modules::Modules;
use super::node::network_settings;
use super::{frame, node, snapshot};
use crate::config::Limits;
use crate::engine::plugin::release::{Loader, Native};
use crate::engine::plugin::surface::{OfferedApi, Surface};
use crate::engine::plugin::{Admitted, Attempt, Plugin, Rejection};
use crate::engine::{DriverError, Launch};
use crate::trace::Refusal;

/// Each core has its own process, so further threads for V8 would only compete.
const NODE_FLAGS: [&str; 3] =
    ["--experimental-import-meta-resolve", "--no-warnings", "--v8-pool-size=1"];

const PROMPT_HOOKS: [&str; 3] = ["before_prompt_build", "before_agent_start", "agent_turn_prepare"];

/// The variables that let a program find its interpreter and libraries. They hold no user data.
const TOOLCHAIN: [&str; 10] = [
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "PYTHONPATH",
    "VIRTUAL_ENV",
    "JAVA_HOME",
    "GOROOT",
    "RUSTUP_HOME",
    "CARGO_HOME",
    "GEM_PATH",
    "DOTNET_ROOT",
];

pub(in crate::engine) enum Program {
    Bridge(Arc<Plugin>),
    /// A shell command.
    Exec(String),
}

pub struct Prepared {
    pub command: Command,
    pub modules: Option<Modules>,
    /// The parameters of `initialize`.
    pub greeting: Value,
    pub dropped: Vec<Refusal>,
    pub tools_without_profile: Vec<String>,
}

impl Program {
    /// Adds the faults that the plugin is run in spite of to `mended`. `installed` gives the
    /// surface of the installed OpenClaw, and is awaited only if the plugin is admitted.
    pub async fn prepare(
        &self,
        launch: &Launch,
        attempt: Attempt,
        installed: impl Future<Output = Option<Arc<Surface>>>,
        mended: &mut Vec<Refusal>,
    ) -> Result<Prepared, Rejection> {
        let options = launch.options().map_err(unwritable)?;
        let mut greeting = initialize_params(launch, &options).map_err(unwritable)?;
        let mut tools_without_profile = Vec::new();
        let (mut command, modules, dropped) = match self {
            Self::Exec(line) => {
                let mut command = Command::new("/bin/sh");
                command.arg("-c").arg(line);
                (command, None, Vec::new())
            }
            Self::Bridge(plugin) => {
                let command = bridge(launch)?;
                let admitted = plugin.admit(launch.release, &options, attempt, mended)?;
                let offer = OfferedApi::new(plugin, launch.release, installed.await);
                let loader = Loader::of(launch.release);
                plugin.copy_into(&launch.scratch, loader.captures).map_err(unwritable)?;
                add_bridge_params(&mut greeting, plugin, &admitted, &offer, launch);
                if attempt == Attempt::Lenient {
                    greeting["loader"]["native"] = json!(Native::Never);
                }
                if loader.has_tool_profiles {
                    tools_without_profile = admitted.manifest.tools_without_profile();
                }
                (command, Some(Modules::new(plugin.clone(), offer, launch)), admitted.dropped)
            }
        };
        scrub_environment(&mut command, launch);
        Ok(Prepared { command, modules, greeting, dropped, tools_without_profile })
    }

    pub fn plugin(&self) -> Option<&Arc<Plugin>> {
        match self {
            Self::Bridge(plugin) => Some(plugin),
            Self::Exec(_) => None,
        }
    }
}

/// Returns the process that asks an installed OpenClaw about the plugin.
pub(super) fn prepare_question(
    plugin: &Arc<Plugin>,
    launch: &Launch,
) -> Result<Prepared, DriverError> {
    let options = launch.options().map_err(unwritable)?;
    let mut greeting = initialize_params(launch, &options).map_err(unwritable)?;
    add_guards(&mut greeting, launch);
    let mut command = bridge(launch)?;
    scrub_environment(&mut command, launch);
    let offer = OfferedApi::new(plugin, launch.release, None);
    let modules = Some(Modules::new(plugin.clone(), offer, launch));
    Ok(Prepared {
        command,
        modules,
        greeting,
        dropped: Vec::new(),
        tools_without_profile: Vec::new(),
    })
}

fn unwritable(cause: io::Error) -> DriverError {
    DriverError::Setup(format!(
        "cannot write to the temporary folder: {cause}; free some space, or set TMPDIR"
    ))
}

fn bridge(launch: &Launch) -> Result<Command, DriverError> {
    let node = node::find()?;
    let folder = node::unpack_bridge(launch.scratch.path()).map_err(unwritable)?;
    let mut command = Command::new(&node.path);
    command.current_dir(launch.scratch.home()).args(NODE_FLAGS);
    // V8's own limit suits our default, and a V8 flag makes Node start a third slower.
    let cap = launch.config.limits.memory_mib;
    let has_own_cap = cap != Limits::default().memory_mib;
    command.args(has_own_cap.then(|| format!("--max-old-space-size={cap}")));
    command.args(launch.inspect.then_some("--inspect-brk"));
    // A snapshot fits only the settings with which it was made.
    let configures_node = launch.config.env.keys().any(|name| name.starts_with("NODE_"));
    if !(has_own_cap || configures_node || launch.inspect) {
        command.args(snapshot::arguments(&folder, node, &NODE_FLAGS).unwrap_or_default());
    }
    command.arg(folder.join("main.mjs"));
    Ok(command)
}

fn scrub_environment(command: &mut Command, launch: &Launch) {
    let scratch = &launch.scratch;
    let kept =
        TOOLCHAIN.iter().chain(&["PATH"]).filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(kept).env("LANG", "C.UTF-8").env("TZ", "UTC").env("NO_COLOR", "1");
    command.env("HOME", scratch.home()).env("TMPDIR", scratch.temporary());
    // With one thread, Node's file operations that overlap end in the order in which they began.
    command.env("UV_THREADPOOL_SIZE", "1");
    command.env("OPENCLAW_STATE_DIR", scratch.state());
    command.env("OPENCLAW_CONFIG_PATH", scratch.state().join("openclaw.json"));
    command.envs(
        launch.config.env.iter().map(|(name, text)| (name, launch.backend.expand_text(text))),
    );
}

/// Returns the parameters of `initialize`. Also writes `openclaw.json`, which engines read.
fn initialize_params(launch: &Launch, options: &Value) -> io::Result<Value> {
    let (scratch, config) = (&launch.scratch, launch.host_config(options));
    std::fs::create_dir_all(scratch.state())?;
    std::fs::write(scratch.state().join("openclaw.json"), format!("{config:#}\n"))?;
    Ok(json!({
        "protocol": frame::PROTOCOL,
        "hostVersion": launch.target.host_version(launch.release),
        "options": options,
        "config": config,
        "folders": {
            "scratch": scratch.path().to_string_lossy(),
            "home": scratch.home().to_string_lossy(),
            "state": scratch.state().to_string_lossy(),
            "workspace": scratch.workspace().to_string_lossy(),
        },
        "frameLimit": frame::MAX_BYTES,
    }))
}

/// Adds the parameters of `initialize` that only the bridge needs.
fn add_bridge_params(
    greeting: &mut Value,
    plugin: &Plugin,
    admitted: &Admitted,
    offer: &OfferedApi,
    launch: &Launch,
) {
    let (surface, fields) = (&offer.surface, &admitted.manifest.fields);
    let mirror = launch.scratch.plugin_mirror();
    let entries = admitted
        .entries
        .iter()
        .map(|(id, path)| json!({"id": id, "file": mirror.path_of(path).to_string_lossy()}));
    greeting["plugin"] = json!({
        "id": plugin.id(),
        "name": fields["name"].as_str().unwrap_or(plugin.id()),
        "version": fields["version"],
        "description": fields["description"],
        "root": mirror.path_of(plugin.root()).to_string_lossy(),
        "mirror": mirror.0.to_string_lossy(),
        "entries": entries.collect::<Value>(),
        "isGuessed": admitted.manifest.is_guessed,
        "hasDefaults": admitted.has_defaults,
        "allowedOptions": admitted.manifest.allowed_options(),
        "isInMemorySlot": launch.config.openclaw.as_ref().is_some_and(|it| it.plugins["slots"]["memory"] == plugin.id()),
        "tools": admitted.manifest.tools,
        "kinds": admitted.manifest.kinds,
    });
    greeting["options"] = admitted.options.clone();
    greeting["api"] = surface.api.clone();
    greeting["loader"] = json!(Loader::of(launch.release));
    greeting["loader"]["hooks"] = json!(surface.hooks);
    greeting["loader"]["blockedHooks"] = blocked_hooks(offer, launch).into();
    greeting["loader"]["mayHaveMore"] = offer.is_partial.into();
    add_guards(greeting, launch);
    greeting["probes"] = launch.probes.is_some().into();
    greeting["trails"] = launch.probes.as_ref().is_some_and(|it| it.records_trails()).into();
    greeting["countsFunctions"] = launch.counts_functions.into();
    greeting["describesTools"] = launch.describes_tools.into();
    greeting["inspect"] = launch.inspect.into();
}

fn add_guards(greeting: &mut Value, launch: &Launch) {
    let confinement = launch.backend.confinement();
    greeting["network"] =
        network_settings(confinement, &launch.backend.addresses(), &launch.scratch);
    greeting["writable"] = confinement.writable.iter().map(|it| it.to_string_lossy()).collect();
}

/// Returns each hook that the configuration blocks, with the setting that would allow it.
fn blocked_hooks(offer: &OfferedApi, launch: &Launch) -> Map<String, Value> {
    let policy = &launch.config.policy_for(launch.target.name())["hooks"];
    let policies = [
        ("allowConversationAccess", offer.conversation_hooks().to_vec(), false),
        ("allowPromptInjection", PROMPT_HOOKS.map(String::from).into(), true),
    ];
    let denied = policies
        .into_iter()
        .filter(|(setting, _, default)| !policy[setting].as_bool().unwrap_or(*default));
    denied
        .flat_map(|(setting, hooks, _)| hooks.into_iter().map(move |hook| (hook, setting.into())))
        .collect()
}
