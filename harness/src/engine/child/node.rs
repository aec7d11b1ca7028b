//! Finds Node, and gives it the bridge to run.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use crate::confine::Confinement;
use crate::engine::{DriverError, Scratch};

static BRIDGE: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/harness/bridge");

/// The first Node version whose `import.meta.resolve` works as the loader needs.
const OLDEST: (u32, u32) = (20, 6);
const INSTALL: &str =
    "install Node 20.6 or later (OpenClaw itself runs on 24), and put it on the PATH";

pub struct Node {
    /// The real binary. A version manager's shim would not work in a scratch home folder.
    pub path: PathBuf,
    pub major_version: u32,
}

pub fn find() -> Result<&'static Node, DriverError> {
    static NODE: OnceLock<Result<Node, String>> = OnceLock::new();
    NODE.get_or_init(look_up).as_ref().map_err(|problem| DriverError::Setup(problem.clone()))
}

fn look_up() -> Result<Node, String> {
    let node = which::which("node").ok().and_then(|node| std::path::absolute(node).ok());
    let node = node.ok_or_else(|| format!("`node` is not on the PATH; {INSTALL}"))?;
    let ask = |arguments: &[&str]| {
        let output = Command::new(&node)
            .args(arguments)
            .env_remove("NODE_OPTIONS")
            .stdin(Stdio::null())
            .output();
        output
            .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
            .unwrap_or_default()
    };
    let version = ask(&["--version"]);
    let mut numbers = version.trim_start_matches('v').split('.').map(|number| number.parse().ok());
    let major_version = match numbers.next().flatten().zip(numbers.next().flatten()) {
        None => return Err(format!("{} does not run; {INSTALL}", node.display())),
        Some(found) if found < OLDEST => {
            return Err(format!(
                "{} is Node {version}, which is too old; {INSTALL}",
                node.display()
            ));
        }
        Some((major, _)) => major,
    };
    // Asking Node for its path costs a whole start, so this is done only for a possible shim.
    let real = node.canonicalize().unwrap_or_else(|_| node.clone());
    let is_shim = !real.ends_with("bin/node") || is_script(&real);
    let named = is_shim.then(|| PathBuf::from(ask(&["-p", "process.execPath"])));
    let path = named.and_then(|named| which::which(named).ok()).unwrap_or(node);
    Ok(Node { path, major_version })
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    let read =
        std::fs::File::open(path).and_then(|mut file| io::Read::read_exact(&mut file, &mut start));
    read.is_ok() && start == *b"#!"
}

/// Returns the settings of the bridge's network guard. `ours` are the addresses that ctxcheck serves.
pub fn network_settings(confinement: &Confinement, ours: &[String], scratch: &Scratch) -> Value {
    let allow: Value = confinement.reachable.iter().map(ToString::to_string).collect();
    json!({"allow": allow, "ours": ours, "scratch": scratch.path().to_string_lossy()})
}

/// Writes the bridge's files into `scratch`, unless they are there, and returns their folder.
pub fn unpack_bridge(scratch: &Path) -> io::Result<PathBuf> {
    let folder = scratch.join("bridge");
    if !folder.exists() {
        std::fs::create_dir(&folder)?;
        BRIDGE.extract(&folder)?;
    }
    Ok(folder)
}
