//! An installed OpenClaw: where it is, which release it is, and whether `node` can run it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::range::satisfies;
use crate::confine::{Confinement, Group};
use crate::contract::{HostId, Release};
use crate::engine::{DriverError, Scratch};

/// The possible paths of the package, relative to the folder that the user names.
const PLACES: [&str; 4] = ["", "node_modules/openclaw", "lib/node_modules/openclaw", "openclaw"];
const LAUNCHER: &str = "openclaw.mjs";
/// Each of these files shows that the package was installed without running its scripts.
const UNFINISHED: [&str; 2] = [".openclaw-lifecycle-pending", "dist/openclaw-install-guard"];

#[derive(Debug)]
pub struct Install {
    pub root: PathBuf,
    pub version: String,
    pub id: HostId,
    node_range: String,
}

impl Install {
    pub fn find(dir: &Path) -> Result<Self, DriverError> {
        let refuse = |problem: String| {
            DriverError::Setup(format!("--real-host {}: {problem}", dir.display()))
        };
        let (root, package) = PLACES.iter().find_map(|place| read_package(&dir.join(place))).ok_or_else(|| {
            let found = if dir.is_dir() { "no OpenClaw is installed there" } else { "there is no such folder" };
            refuse(format!(
                "{found}. Name the `openclaw` package, or a folder in which you ran `npm install openclaw`"
            ))
        })?;
        // Reports quote the version, so it may hold only what a version can.
        let is_plain =
            |text: &&str| text.chars().all(|it| it.is_ascii_alphanumeric() || ".-+".contains(it));
        let version = package["version"].as_str().filter(is_plain).unwrap_or_default();
        let Some(id) = Release::standing_for(version).map(Release::host) else {
            return Err(refuse(format!(
                "this is OpenClaw {version:?}, and context engines came with 2026.3.7"
            )));
        };
        if !root.join(LAUNCHER).is_file() || !root.join("dist").is_dir() {
            return Err(refuse(format!(
                "this OpenClaw lacks {LAUNCHER} or dist/. Install it again, or build it"
            )));
        }
        let node_range = package["engines"]["node"].as_str().unwrap_or_default().into();
        Ok(Self { root, version: version.into(), id, node_range })
    }

    pub fn launcher(&self) -> PathBuf {
        self.root.join(LAUNCHER)
    }

    /// Lets the package finish its own installation. It normally does that at its first start,
    /// which would fail in a confined gateway.
    pub async fn finish(&self, node: &Path, scratch: &Scratch) -> io::Result<()> {
        if !UNFINISHED.iter().any(|mark| self.root.join(mark).exists()) {
            return Ok(());
        }
        let mut command = tokio::process::Command::new(node);
        command.arg(self.launcher()).arg("--version").env_clear().current_dir(scratch.home());
        command.env("HOME", scratch.home()).env("TMPDIR", scratch.temporary());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let (mut confinement, group) = (Confinement::new(scratch.path(), drop), Group::new()?);
        confinement.writable.push(self.root.clone());
        // The exit status is ignored: if this fails, the gateway reports why when it starts.
        confinement.spawn(&mut command, &group)?.wait().await.map(drop)
    }

    /// Returns the path of the `node` on `PATH`, or an error if its version is outside the
    /// release's range or ours. With an unsupported version, OpenClaw would look for another `node`.
    pub fn node(&self, our_range: &str) -> Result<PathBuf, DriverError> {
        let ask = Command::new("node")
            .args(["-p", "process.versions.node + ' ' + process.execPath"])
            .env_remove("NODE_OPTIONS")
            .stdin(Stdio::null())
            .output();
        let said = ask
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
            .unwrap_or_default();
        let found = said.trim().split_once(' ');
        let is_unmet = |range: &&str| {
            found.is_none_or(|(version, _)| satisfies(range, version) == Some(false))
        };
        match ([self.node_range.as_str(), our_range].into_iter().find(is_unmet), found) {
            (None, Some((_, path))) => Ok(path.into()),
            (range, _) => Err(DriverError::Setup(format!(
                "running OpenClaw {} takes Node {}, and {}. Put a Node that fits first on PATH",
                self.version,
                range.unwrap_or_default(),
                found.map_or("no `node` is on PATH".into(), |(version, path)| format!(
                    "{path} is {version}"
                )),
            ))),
        }
    }
}

fn read_package(folder: &Path) -> Option<(PathBuf, Value)> {
    let text = std::fs::read_to_string(folder.join("package.json")).ok()?;
    let package: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    let root = folder.canonicalize().ok()?;
    (package["name"] == "openclaw").then_some((root, package))
}
