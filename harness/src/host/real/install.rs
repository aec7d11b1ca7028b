//! An installed OpenClaw: where it is, which release it is, and whether `node` can run it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::contract::HostId;
use crate::engine::DriverError;
use crate::engine::plugin::range::holds;

/// Where the package may be, from the folder that the user names.
const PLACES: [&str; 4] = ["", "node_modules/openclaw", "lib/node_modules/openclaw", "openclaw"];
const LAUNCHER: &str = "openclaw.mjs";
/// The first release of each profile. Context engines came with the last.
const PROFILES: [(Version, HostId); 3] = [
    ([2026, 8, 0], HostId::V2026_9),
    ([2026, 4, 0], HostId::V2026_7),
    ([2026, 3, 7], HostId::V2026_3),
];
/// The recorder needs `module.registerHooks`.
const RECORDER_NEEDS: &str = ">=22.15.0";

type Version = [u32; 3];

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
        let version = package["version"].as_str().unwrap_or_default();
        let Some((_, id)) = PROFILES.into_iter().find(|(first, _)| parse(version) >= *first) else {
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

    /// The `node` on the path. Given one that it does not support, OpenClaw would look for another.
    pub fn node(&self) -> Result<PathBuf, DriverError> {
        let ask = Command::new("node")
            .args(["-p", "process.versions.node + ' ' + process.execPath"])
            .env_remove("NODE_OPTIONS")
            .stdin(Stdio::null())
            .output();
        let said = ask
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
            .unwrap_or_default();
        let found = said.trim().split_once(' ');
        let is_unmet =
            |range: &&str| found.is_none_or(|(version, _)| holds(range, version) == Some(false));
        match ([self.node_range.as_str(), RECORDER_NEEDS].into_iter().find(is_unmet), found) {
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

fn parse(text: &str) -> Version {
    let mut numbers = text.split(['.', '-']).map(|part| part.parse().unwrap_or_default());
    [(); 3].map(|()| numbers.next().unwrap_or_default())
}
