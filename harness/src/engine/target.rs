//! What the user asked us to check.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::plugin::Plugin;
use super::rust_api::{self, Factory};
use super::{DriverError, Engine, Scratch};
use crate::contract::{HostId, LEGACY, Release};

const BUILTIN: &str = "builtin:";

#[derive(Clone)]
pub struct Target(Kind);

#[derive(Clone)]
pub(super) enum Kind {
    Plugin(Arc<Plugin>),
    /// A shell command.
    Exec(String),
    Legacy,
    Native(Factory),
}

impl Target {
    /// Finds the target that `spec` names: a plugin's folder, entry file or packed `.tgz`, or
    /// `builtin:NAME`.
    pub fn find(spec: &str) -> Result<Self, DriverError> {
        Self::find_up_to(spec, Release::newest())
    }

    /// Like [`Self::find`], as if no release after `newest` had a profile.
    pub fn find_up_to(spec: &str, newest: Release) -> Result<Self, DriverError> {
        let plugin = match spec.strip_prefix(BUILTIN) {
            Some(LEGACY) => return Ok(Self::legacy()),
            Some(name) => Plugin::builtin(name),
            None => Plugin::find(Path::new(spec)),
        };
        let mut plugin = plugin.map_err(DriverError::Setup)?;
        plugin.newest = newest;
        Ok(Self::of(Arc::new(plugin)))
    }

    pub(super) fn of(plugin: Arc<Plugin>) -> Self {
        Self(Kind::Plugin(plugin))
    }

    /// The host's built-in engine.
    pub fn legacy() -> Self {
        Self(Kind::Legacy)
    }

    /// A shell command that speaks the wire protocol on its standard input and output.
    pub fn exec(command: &str) -> Result<Self, DriverError> {
        if command.trim().is_empty() {
            let problem = "--exec needs a command, such as 'python3 engine.py'";
            return Err(DriverError::Setup(problem.into()));
        }
        Ok(Self(Kind::Exec(command.into())))
    }

    /// An engine written in Rust. `make` is its factory, and gets `{config, agentDir,
    /// workspaceDir}` as far as the host passes them.
    pub fn native<E: Engine>(make: impl Fn(&Value) -> E + Send + Sync + 'static) -> Self {
        Self(Kind::Native(rust_api::factory(make)))
    }

    /// Returns the plugin's id.
    pub fn name(&self) -> &str {
        match &self.0 {
            Kind::Plugin(plugin) => plugin.id(),
            Kind::Exec(_) => "exec",
            Kind::Legacy => LEGACY,
            Kind::Native(_) => "native",
        }
    }

    /// Returns the folder that holds the plugin's files, which may be a temporary one.
    pub fn root(&self) -> Option<&Path> {
        self.plugin().map(|plugin| plugin.root())
    }

    /// Returns the plugin's own folder, or `None` if ctxcheck unpacked the plugin.
    pub fn folder(&self) -> Option<&Path> {
        self.plugin().filter(|plugin| plugin.is_in_place()).map(|plugin| plugin.root())
    }

    /// Returns the file that the newest host loads, relative to the root.
    pub fn entry(&self) -> Option<&Path> {
        self.plugin().map(|plugin| plugin.entry())
    }

    /// Returns the modules that the plugin has loaded so far.
    pub fn loaded_modules(&self) -> Vec<PathBuf> {
        self.plugin().map(|plugin| plugin.transforms.paths()).unwrap_or_default()
    }

    /// Makes a copy of the plugin's folder for a real host to load, and returns its root.
    pub fn copy_into(&self, scratch: &Scratch) -> Option<io::Result<PathBuf>> {
        self.plugin().map(|plugin| plugin.copy_into(scratch, false))
    }

    /// Returns the version that a modelled release reports: one that the plugin accepts, if
    /// possible.
    pub fn host_version(&self, release: Release) -> String {
        self.plugin().map_or_else(|| release.version().into(), |it| it.played_version(release))
    }

    pub fn manifest(&self) -> Option<&Value> {
        Some(self.plugin()?.manifest_fields())
    }

    /// Says whether the engine runs in a separate process.
    pub fn has_process(&self) -> bool {
        matches!(self.0, Kind::Plugin(_) | Kind::Exec(_))
    }

    pub fn is_legacy(&self) -> bool {
        matches!(self.0, Kind::Legacy)
    }

    /// Returns the newest shipped host in the plugin's declared range, the other hosts in that
    /// range, and the contract profile if its release is the newest.
    pub fn default_hosts(&self) -> Vec<HostId> {
        let is_newest = |host: &HostId| host.release() == Release::newest();
        let unranged = || HostId::ALL.into_iter().filter(is_newest).collect();
        self.plugin().map_or_else(unranged, |plugin| plugin.default_hosts())
    }

    /// Returns the shipped hosts that the plugin's declared range admits, newest first.
    pub fn admitted_hosts(&self) -> Vec<HostId> {
        self.plugin().into_iter().flat_map(|plugin| plugin.admitted_hosts()).collect()
    }

    pub(super) fn kind(&self) -> &Kind {
        &self.0
    }

    pub(super) fn plugin(&self) -> Option<&Arc<Plugin>> {
        match &self.0 {
            Kind::Plugin(plugin) => Some(plugin),
            _ => None,
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.name()).finish()
    }
}
