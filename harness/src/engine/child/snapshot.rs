//! A startup snapshot of Node, with the built-in modules that the bridge needs already loaded. It
//! halves the cost of a start. It holds no code of the plugin's, and no state of the bridge's.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use super::node::Node;
use crate::engine::scratch::TempFolder;

/// Making the snapshot costs about as much as it saves in this many starts.
const STARTS_WITHOUT: usize = 5;
/// An older Node starts no faster from a snapshot, and lacks some of the settings below.
const OLDEST_NODE: u32 = 22;
const FILE_NAME: &str = "node.snapshot";

/// V8's settings for a process that lives for about a second. They need a snapshot, because V8
/// rejects the compiled code that comes with Node if any setting differs.
const SHORT_LIFE: [&str; 5] = [
    // Function coverage would otherwise compile every function again, to get its positions.
    "--no-enable-lazy-source-positions",
    "--no-rehash-snapshot",
    "--hash-seed=1",
    // Optimise only code that is hot for long enough to repay it.
    "--invocation-count-for-maglev=2000",
    "--invocation-count-for-turbofan=20000",
];

/// Puts the snapshot into the bridge's folder, and returns the arguments that make Node use it.
/// Returns `None` for the first few starts, and if this Node cannot gain from one. `flags` must be the
/// same for every start.
pub fn arguments(bridge: &Path, node: &Node, flags: &[&str]) -> Option<Vec<OsString>> {
    static STARTS: AtomicUsize = AtomicUsize::new(0);
    static SNAPSHOT: OnceLock<Option<Vec<u8>>> = OnceLock::new();
    if node.major_version < OLDEST_NODE || STARTS.fetch_add(1, Ordering::Relaxed) < STARTS_WITHOUT {
        return None;
    }
    let snapshot = SNAPSHOT.get_or_init(|| make(node, flags).ok()).as_ref()?;
    let path = bridge.join(FILE_NAME);
    let is_there = path.metadata().is_ok_and(|it| it.len() == snapshot.len() as u64);
    (is_there || fs::write(&path, snapshot).is_ok()).then(|| for_file(&path))
}

fn for_file(snapshot: &Path) -> Vec<OsString> {
    let tuning = SHORT_LIFE.into_iter().map(OsString::from);
    tuning.chain(["--snapshot-blob".into(), snapshot.into()]).collect()
}

fn make(node: &Node, flags: &[&str]) -> io::Result<Vec<u8>> {
    // This Node runs unconfined, so its script must be in a folder that no plugin can write to.
    let folder = TempFolder::new(false)?;
    let (script, path) = (folder.path().join("preload.cjs"), folder.path().join(FILE_NAME));
    fs::write(&script, include_str!("../../../bridge/preload.cjs"))?;
    let mut command = Command::new(&node.path);
    command.args(flags).args(for_file(&path)).arg("--build-snapshot").arg(script);
    command.env_clear().env("LANG", "C.UTF-8").env("TZ", "UTC");
    command.envs(std::env::var_os("LD_LIBRARY_PATH").map(|it| ("LD_LIBRARY_PATH", it)));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    match command.status()?.success() {
        true => fs::read(path),
        false => Err(io::ErrorKind::Unsupported.into()),
    }
}
