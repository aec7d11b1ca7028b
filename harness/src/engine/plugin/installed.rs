//! The OpenClaw that is installed beside a plugin, and what it has answered so far.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::OnceCell;

use super::install::Install;
use super::surface::Surface;

pub(in crate::engine) struct Installed {
    pub install: Install,
    pub cache: PathBuf,
    /// An `Err` says why the host gave no answer.
    pub surface: OnceCell<Result<Arc<Surface>, String>>,
    pub verdict: OnceCell<Result<Verdict, String>>,
    /// Whether the plugin gave an engine when an earlier run asked.
    pub cached: OnceLock<Option<bool>>,
    /// Whether a start waits for the verdict even if the model finds nothing wrong.
    pub is_awaited: AtomicBool,
    /// Whether the host got an engine where the model found a fault.
    pub has_overruled: AtomicBool,
    /// The plugin's options for which the host is asked: the first that come up.
    pub options: OnceLock<Map<String, Value>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(in crate::engine) enum Verdict {
    Engine,
    /// The plugin loads, and registers no engine.
    NoEngine,
    /// The host's own words.
    Refused(String),
}

impl Installed {
    /// Finds the package as Node would from this path.
    pub fn find(from: &Path) -> Option<Self> {
        let mut folders = from.ancestors().map(|folder| folder.join("node_modules"));
        let modules = folders.find(|modules| modules.join("openclaw").exists())?;
        Some(Self {
            install: Install::find(&modules.join("openclaw")).ok()?,
            cache: modules.join(".cache/ctxcheck"),
            surface: OnceCell::new(),
            verdict: OnceCell::new(),
            cached: OnceLock::new(),
            is_awaited: AtomicBool::new(false),
            has_overruled: AtomicBool::new(false),
            options: OnceLock::new(),
        })
    }

    pub fn version(&self) -> &str {
        &self.install.version
    }
}
