//! A startup snapshot of Node, with the built-in modules that the bridge needs already loaded. It
//! halves the cost of a start. It holds no code of the plugin's, and no state of the bridge's.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use crate::engine::scratch::TempFolder;

/// Making the snapshot costs about as much as it saves in this many starts.
const STARTS_WITHOUT: usize = 5;
const FILE_NAME: &str = "node.snapshot";

/// Puts the snapshot into the bridge's folder, and returns its path. Returns `None` for the first
/// few starts, and if this Node cannot make one. `flags` must be the same for every start.
pub fn place_in(bridge: &Path, node: &Path, flags: &[&str]) -> Option<PathBuf> {
    static STARTS: AtomicUsize = AtomicUsize::new(0);
    static SNAPSHOT: OnceLock<Option<Vec<u8>>> = OnceLock::new();
    if STARTS.fetch_add(1, Ordering::Relaxed) < STARTS_WITHOUT {
        return None;
    }
    let snapshot = SNAPSHOT.get_or_init(|| make(node, flags).ok()).as_ref()?;
    let path = bridge.join(FILE_NAME);
    let is_there = path.metadata().is_ok_and(|it| it.len() == snapshot.len() as u64);
    (is_there || fs::write(&path, snapshot).is_ok()).then_some(path)
}

fn make(node: &Path, flags: &[&str]) -> io::Result<Vec<u8>> {
    // This Node runs unconfined, so its script must be in a folder that no plugin can write to.
    let folder = TempFolder::new(false)?;
    let (script, path) = (folder.path().join("preload.cjs"), folder.path().join(FILE_NAME));
    fs::write(&script, include_str!("../../../bridge/preload.cjs"))?;
    let mut command = Command::new(node);
    command.args(flags).arg("--snapshot-blob").arg(&path).arg("--build-snapshot").arg(script);
    command.env_clear().env("LANG", "C.UTF-8").env("TZ", "UTC");
    command.envs(std::env::var_os("LD_LIBRARY_PATH").map(|it| ("LD_LIBRARY_PATH", it)));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    match command.status()?.success() {
        true => fs::read(path),
        false => Err(io::ErrorKind::Unsupported.into()),
    }
}
