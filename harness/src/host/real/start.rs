//! Starts and stops the gateway, and finds out whether it loaded the plugin.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use serde_json::{Value, json};
use tokio::time::timeout;

use super::RealHost;
use super::gateway::Gateway;
use super::link::Report;
use super::process::{GatewayProcess, Launch};
use super::settings::Settings;
use crate::confine::Allowed;
use crate::engine::child::node::{network_settings, unpack_bridge};
use crate::engine::plugin::manifest::{MANIFEST, Manifest};
use crate::engine::{DriverError, stores};
use crate::trace::Refusal;

const START_TIMEOUT: Duration = Duration::from_secs(300);
/// Keeps the ids of one gateway's calls and instances apart from those of the next.
const IDS_PER_START: u64 = 1_000_000_000;
const QUOTED_LINES: usize = 12;
const MAX_QUOTED_CHARS: usize = 400;
/// Words in the host's log that show that it could not load a plugin.
const COMPLAINTS: [&str; 7] =
    ["fail", "error", "missing", "invalid", "blocked", "mismatch", "requires"];

pub fn io_failure(what: &str) -> impl Fn(io::Error) -> DriverError {
    move |cause| DriverError::Setup(format!("cannot {what}: {cause}"))
}

impl RealHost {
    /// Starts the gateway. If the host refuses the plugin, records the refusal instead.
    pub async fn start(&mut self) -> Result<(), DriverError> {
        self.start_once().await?;
        let engines = &self.loaded.engines;
        if self.setup.config.named_slot().is_none()
            && !engines.is_empty()
            && !engines.contains(&self.slot)
        {
            self.slot = engines[0].clone();
            self.stop(true).await;
            self.start_once().await?;
        }
        Ok(())
    }

    /// Stops the gateway, and returns the recorder's remaining reports.
    pub async fn stop(&mut self, is_clean: bool) -> VecDeque<Report> {
        match self.gateway.take() {
            Some(gateway) => gateway.stop(is_clean).await,
            None => VecDeque::new(),
        }
    }

    async fn start_once(&mut self) -> Result<(), DriverError> {
        let free =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
        let port = free.map_err(io_failure("listen on loopback"))?.port();
        let token = uuid::Uuid::new_v4().simple().to_string();
        if let Some(copied) = self.setup.target.copy_into(&self.scratch) {
            self.plugin_root = copied.map_err(io_failure("copy the plugin"))?;
        }
        self.starts += 1;
        let process = self.spawn(port, &token).map_err(io_failure("start the gateway"))?;
        let mut gateway =
            Gateway::new(process, self.setup.show_output.then(|| self.setup.config.clone()));
        let patience = if self.setup.inspect { Duration::MAX } else { START_TIMEOUT };
        let connected = timeout(patience, gateway.connect(port, &token)).await;
        let connected = connected
            .unwrap_or_else(|_| Err(format!("it was not ready in {} s", patience.as_secs())));

        let log = self.log(&gateway);
        let is_registered = self.read_registration(&gateway);
        if self.is_enabled() && !is_registered {
            self.loaded.refusal = self.refusal(&log);
        }
        let problem = match connected {
            _ if self.loaded.refusal.is_some() => return Ok(()),
            Ok(()) if is_registered || !self.is_enabled() => {
                self.gateway = Some(gateway);
                return Ok(());
            }
            Ok(()) => "started, but the recorder did not see it load the plugin".into(),
            Err(why) => format!("did not start: {why}"),
        };
        let last_lines = &log[log.len().saturating_sub(QUOTED_LINES)..];
        let quoted: String = last_lines.iter().flat_map(|line| ["\n  | ", line]).collect();
        Err(DriverError::Setup(format!("OpenClaw {} {problem}{quoted}", self.install.version)))
    }

    fn spawn(&self, port: u16, token: &str) -> io::Result<GatewayProcess> {
        let (config, plugin_id) = (&self.setup.config, self.setup.target.name());
        let settings = Settings {
            release: self.install.id.release(),
            scratch: &self.scratch,
            models: &self.models,
            provider: self.provider.address,
            port,
            token,
            plugins: self.plugins()?,
            plugin_id,
        };
        fs::write(settings.config_path(), format!("{:#}\n", settings.config()))?;

        let ours = [self.backend.addresses(), vec![self.provider.address.to_string()]].concat();
        let mut confinement = self.backend.confinement().clone();
        let gateway = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        confinement.reachable.extend([gateway, self.provider.address].map(Allowed::from));
        // The host keeps its lock files in this folder, whatever TMPDIR says.
        let locks = format!("/tmp/openclaw-state-locks-{}", nix::unistd::getuid());
        for folder in std::env::var_os("NODE_COMPILE_CACHE").into_iter().chain([locks.into()]) {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            confinement.writable.push(folder.into());
        }
        let recorder = json!({
            "host": self.install.root.to_string_lossy(),
            "plugin": { "id": plugin_id, "root": self.plugin_root.to_string_lossy() },
            "url": format!("http://127.0.0.1:{port}"),
            "token": token,
            "firstId": self.starts * IDS_PER_START,
            "network": network_settings(&confinement, &ours, &self.scratch),
        });
        // Our variables come last, so that no setting can point the gateway at a real home folder.
        let mut environment: Vec<(OsString, OsString)> = config
            .env
            .iter()
            .map(|(name, text)| (name.into(), self.backend.expand_text(text).into()))
            .collect();
        environment
            .extend(settings.environment().into_iter().map(|(name, text)| (name.into(), text)));
        environment.push(("CTXCHECK_RECORDER".into(), recorder.to_string().into()));

        let preload = unpack_bridge(self.scratch.path())?.join("real/preload.mjs");
        let mut arguments = Vec::from_iter(self.setup.inspect.then(|| "--inspect-wait".into()));
        arguments.extend(["--no-warnings".into(), "--import".into(), preload.into()]);
        arguments.extend([self.install.launcher().into(), "gateway".into(), "run".into()]);
        let spill = self.spill_path();
        GatewayProcess::spawn(Launch {
            node: &self.node,
            arguments,
            environment,
            folder: self.scratch.home(),
            confinement,
            spill: (!self.setup.inspect).then_some(&spill),
        })
    }

    /// Returns the `plugins` section of the gateway's configuration.
    fn plugins(&self) -> io::Result<Value> {
        let (config, id) = (&self.setup.config, self.setup.target.name());
        if !self.is_installed {
            return Ok(json!({ "enabled": false }));
        }
        let options =
            self.backend.expand(&stores::options(config, &self.setup.target, &self.scratch)?);
        // OpenClaw 2026.3 refuses settings that it does not know, and has no policies to enforce.
        let has_policies = self.install.id != crate::contract::HostId::V2026_3;
        let mut entry = if has_policies { config.policy_for(id) } else { json!({}) };
        (entry["enabled"], entry["config"]) = (self.is_enabled().into(), options);
        // Nor has it plugins for its providers.
        let providers = self.models.provider_plugins().into_iter().filter(|_| has_policies);
        // No other memory plugin is loaded.
        let memory = config.memory_slot(id, self.setup.target.manifest()).filter(|it| *it == id);
        Ok(json!({
            "allow": Value::from_iter(providers.chain([id])),
            "load": { "paths": [self.plugin_root.to_string_lossy()] },
            "slots": { "contextEngine": self.slot, "memory": memory.unwrap_or("none") },
            "entries": { id: entry },
        }))
    }

    fn is_enabled(&self) -> bool {
        let user_config = self.setup.config.openclaw.as_ref();
        self.is_installed
            && user_config.is_none_or(|host| host.disabled_by(self.setup.target.name()).is_none())
    }

    fn spill_path(&self) -> PathBuf {
        self.scratch.path().join("gateway.out")
    }

    /// Returns the lines that the gateway has printed, with secrets redacted.
    fn log(&self, gateway: &Gateway) -> Vec<String> {
        let spilt = fs::read_to_string(self.spill_path()).unwrap_or_default();
        let printed = gateway.backlog.iter().filter_map(|report| match report {
            Report::Output { text, .. } => Some(text),
            _ => None,
        });
        let lines = printed
            .chain([&spilt])
            .flat_map(|text| text.lines())
            .filter(|line| !line.trim().is_empty());
        lines
            .map(|line| self.setup.config.redact(line).chars().take(MAX_QUOTED_CHARS).collect())
            .collect()
    }

    fn read_registration(&mut self, gateway: &Gateway) -> bool {
        let manifest = fs::read(self.plugin_root.join(MANIFEST)).ok();
        self.loaded.kinds =
            manifest.and_then(|bytes| Manifest::parse(&bytes).ok()).map(|manifest| manifest.kinds);
        let mut is_registered = false;
        for report in &gateway.backlog {
            if let Report::Registered { engines, tools, hooks } = report {
                let loaded = &mut self.loaded;
                (loaded.engines, loaded.tools, loaded.hooks) =
                    (engines.clone(), tools.clone(), hooks.clone());
                is_registered = true;
            }
        }
        is_registered
    }

    /// Returns the host's own reason for not loading the plugin, if its log has one.
    fn refusal(&self, log: &[String]) -> Option<Refusal> {
        let root = self.plugin_root.to_string_lossy();
        let complaint = log.iter().find(|line| {
            let lowered = line.to_lowercase();
            let is_ours = line.contains(self.setup.target.name()) || line.contains(&*root);
            is_ours
                && lowered.contains("plugin")
                && COMPLAINTS.iter().any(|word| lowered.contains(word))
        })?;
        // Drop the timestamp at the start of the line.
        let complaint =
            complaint.split_once("[plugins] ").map_or(complaint.as_str(), |(_, rest)| rest);
        Some(Refusal {
            cause: "refused-by-real-host".into(),
            message: format!("OpenClaw {} says: {}", self.install.version, complaint.replace(&*root, ".").trim()),
            help: "run without --real-host for what to change, or with --show-output for the gateway's log".into(),
        })
    }
}
