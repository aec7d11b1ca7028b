//! The configuration and environment of a gateway that reaches nothing but the scripted model.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::models::{GatewayModels, default_model_name};
use crate::contract::Release;
use crate::engine::Scratch;
use crate::scenario::script::SPAWN_TOOL;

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

/// The settings for one start of a gateway.
pub struct Settings<'a> {
    pub release: Release,
    pub scratch: &'a Scratch,
    pub models: &'a GatewayModels,
    pub provider: SocketAddr,
    pub port: u16,
    pub token: &'a str,
    /// The `plugins` section.
    pub plugins: Value,
    pub plugin_id: &'a str,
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
            "models": { "mode": "replace", "providers": self.models.providers(self.provider) },
            "agents": { "defaults": {
                "model": { "primary": default_model_name() },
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
        if self.models.agents.iter().any(|agent| agent != "main") {
            let others = self
                .models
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
            // For some models the host would hide the scripted tools behind a tool that runs code.
            config["tools"]["codeMode"] = false.into();
            config["telemetry"] = json!({ "enabled": false });
            config["models"]["catalogRefresh"] = json!({ "enabled": false });
            config["skills"] = json!({ "workshop": { "autonomous": { "mode": "off" } } });
        }
        config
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
