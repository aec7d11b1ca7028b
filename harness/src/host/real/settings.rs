//! The configuration and environment of a gateway that reaches nothing but the scripted model.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::contract::Release;
use crate::engine::Scratch;
use crate::scenario::keys::split_name;
use crate::scenario::script::SPAWN_TOOL;
use crate::scenario::script::{Action, Script, session_name};
use crate::scenario::{DEFAULT_WINDOW, Step};

/// Each of these variables, set to 1, stops the gateway from using the network or from starting
/// another process.
const SWITCHES: [&str; 10] = [
    "DO_NOT_TRACK",
    "OPENCLAW_NO_AUTO_UPDATE",
    "OPENCLAW_DISABLE_BONJOUR",
    "OPENCLAW_SKIP_CHANNELS",
    "OPENCLAW_SKIP_CANVAS_HOST",
    "OPENCLAW_SKIP_GMAIL_WATCHER",
    "OPENCLAW_SKIP_BROWSER_CONTROL_SERVER",
    "OPENCLAW_NO_RESPAWN",
    "OPENCLAW_PACKAGED_COMPILE_CACHE_RESPAWNED",
    "OPENCLAW_COMPILE_CACHE_DISABLED_RESPAWNED",
];

/// The windows and agents that must be configured before a gateway starts. Each window has its own
/// model.
#[derive(Debug, Clone, Default)]
pub struct Cast {
    windows: BTreeSet<u32>,
    agents: BTreeSet<String>,
}

/// The settings for one start of a gateway.
pub struct Settings<'a> {
    pub release: Release,
    pub scratch: &'a Scratch,
    pub cast: &'a Cast,
    pub provider: SocketAddr,
    pub port: u16,
    pub token: &'a str,
    /// The `plugins` section.
    pub plugins: Value,
    pub plugin_id: &'a str,
}

impl Cast {
    /// Adds the windows and agents that the script needs. Says whether any of them is new.
    pub fn admit(&mut self, script: &Script) -> bool {
        let before = (self.windows.len(), self.agents.len());
        self.windows.extend(script.acts.iter().map(|act| act.window).chain([DEFAULT_WINDOW]));
        let subjects = script.acts.iter().filter_map(|act| match &act.action {
            Action::Other(step) => subject(step),
            Action::Turns(_) => None,
        });
        let sessions = script.turns.iter().map(|turn| turn.session.as_str()).chain(subjects);
        self.agents.extend(sessions.map(|session| split_name(session).0.to_owned()));
        before != (self.windows.len(), self.agents.len())
    }
}

/// Returns the session that a step other than a turn acts on.
pub fn subject(step: &Step) -> Option<&str> {
    let session = match step {
        Step::Compact(step) => &step.session,
        Step::Reset(step) => &step.session,
        Step::Tool(step) => &step.session,
        Step::Recall(step) => &step.session,
        _ => return None,
    };
    Some(session_name(session.as_ref()))
}

fn model_id(window: u32) -> String {
    if window == DEFAULT_WINDOW { "m".into() } else { format!("m{window}") }
}

pub fn model_name(window: u32) -> String {
    format!("mock/{}", model_id(window))
}

impl Settings<'_> {
    /// Returns the content of `openclaw.json`. Each release refuses the keys that it does not know.
    pub fn config(&self) -> Value {
        let mut config = json!({
            "update": { "checkOnStart": false },
            "discovery": { "mdns": { "mode": "off" } },
            "browser": { "enabled": false },
            "logging": { "file": self.scratch.path().join("gateway.log"), "level": "info" },
            "gateway": {
                "mode": "local",
                "bind": "loopback",
                "port": self.port,
                "auth": { "mode": "token", "token": self.token },
                "controlUi": { "enabled": false },
                "reload": { "mode": "off" },
            },
            "models": { "mode": "replace", "providers": { "mock": self.provider() } },
            "agents": { "defaults": {
                "model": { "primary": model_name(DEFAULT_WINDOW) },
                "workspace": self.scratch.workspace(),
                "skipBootstrap": true,
        "thinkingDefault": "off",
                "heartbeat": { "every": "0m" },
                // The host's quality check would reject the scripted summary.
                "compaction": { "memoryFlush": { "enabled": false }, "qualityGuard": { "enabled": false } },
            } },
            "tools": { "allow": ["read", SPAWN_TOOL, self.plugin_id] },
            "plugins": self.plugins,
        });
        if self.cast.agents.iter().any(|agent| agent != "main") {
            let others = self
                .cast
                .agents
                .iter()
                .filter(|agent| *agent != "main")
                .map(|id| json!({ "id": id }));
            config["agents"]["list"] =
                [json!({ "id": "main", "default": true })].into_iter().chain(others).collect();
        }
        if self.release >= Release::V2026_5 {
            config["tools"]["toolSearch"] = false.into();
        }
        if self.release >= Release::V2026_8 {
            config["telemetry"] = json!({ "enabled": false });
            config["models"]["catalogRefresh"] = json!({ "enabled": false });
            config["skills"] = json!({ "workshop": { "autonomous": { "mode": "off" } } });
        }
        config
    }

    fn provider(&self) -> Value {
        let model = |window: &u32| {
            json!({
                "id": model_id(*window),
                "name": model_id(*window),
                "reasoning": true,
                "input": ["text", "image"],
                "contextWindow": window,
                "maxTokens": (window / 4).min(4_096),
                "compat": { "supportsUsageInStreaming": true },
            })
        };
        let others = self.cast.windows.iter().filter(|window| **window != DEFAULT_WINDOW);
        let models: Value = [&DEFAULT_WINDOW].into_iter().chain(others).map(model).collect();
        json!({
            "baseUrl": format!("http://{}/v1", self.provider),
            "apiKey": "scripted",
            "api": "openai-completions",
            "models": models,
        })
    }

    pub fn config_path(&self) -> PathBuf {
        self.scratch.state().join("openclaw.json")
    }

    /// Returns the gateway's environment. Only `PATH` and `NODE_COMPILE_CACHE` are inherited.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let mut variables: Vec<(_, OsString)> = vec![
            ("HOME", self.scratch.home().into()),
            ("TMPDIR", self.scratch.temporary().into()),
            ("OPENCLAW_STATE_DIR", self.scratch.state().into()),
            ("OPENCLAW_CONFIG_PATH", self.config_path().into()),
            ("OPENCLAW_EXEC_SHELL_SNAPSHOT", "0".into()),
            ("LANG", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
            ("NO_COLOR", "1".into()),
        ];
        variables.extend(SWITCHES.map(|name| (name, "1".into())));
        let inherited = |name| Some((name, std::env::var_os(name)?));
        variables.extend(["PATH", "NODE_COMPILE_CACHE"].into_iter().filter_map(inherited));
        variables
    }
}
