//! Temporary folders that only the user can open, and that go away however ctxcheck ends.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::statvfs::{Statvfs, statvfs};
use walkdir::WalkDir;

use super::mirror::Mirror;

/// A script that removes the folder if its input closes before a line arrives. The system closes
/// the input even if we are killed. The pause lets the plugin's processes end first.
const JANITOR: &str = r#"trap '' HUP INT TERM; read _ && exit
sleep 0.2; chmod -R u+rwx "$0"; rm -rf "$0""#;

/// Where scratch folders go if there is room, and the user has chosen no temporary folder.
pub const IN_MEMORY: &str = "/dev/shm";

/// With less than this left, writes have probably failed already.
const MIN_FREE_BYTES: u128 = 1 << 20;

pub(super) struct TempFolder {
    path: PathBuf,
    /// `None` for a folder that is kept.
    janitor: Option<Child>,
}

/// The home folder and the OpenClaw state of one host.
pub struct Scratch {
    folder: TempFolder,
    home: PathBuf,
    state: PathBuf,
    workspace: PathBuf,
}

impl TempFolder {
    pub fn new(keep: bool) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let builder = builder.prefix("ctxcheck-").permissions(fs::Permissions::from_mode(0o700));
        let in_memory = (!keep && has_room_in_memory()).then(|| builder.tempdir_in(IN_MEMORY).ok());
        let folder = in_memory.flatten().map_or_else(|| builder.tempdir(), Ok)?;
        // Node names files by their real paths, and macOS keeps temporary ones behind a link.
        let path = folder.path().canonicalize()?;
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", JANITOR]).arg(&path).env_clear().env("PATH", "/usr/bin:/bin");
        janitor.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let janitor = (!keep).then(|| janitor.spawn()).transpose()?;
        let _ = folder.keep();
        Ok(Self { path, janitor })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Says whether scratch folders can be kept in memory. On a disk, an engine with a database spends
/// most of its time waiting.
#[cfg(target_os = "linux")]
fn has_room_in_memory() -> bool {
    use nix::sys::statvfs::FsFlags;

    std::env::var_os("TMPDIR").is_none()
        && statvfs(IN_MEMORY)
            .is_ok_and(|it| free_bytes(&it) >= 2 << 30 && !it.flags().contains(FsFlags::ST_NOEXEC))
}

#[cfg(not(target_os = "linux"))]
fn has_room_in_memory() -> bool {
    false
}

fn free_bytes(disk: &Statvfs) -> u128 {
    u128::from(disk.blocks_available()) * u128::from(disk.fragment_size())
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let Some(mut janitor) = self.janitor.take() else { return };
        let is_gone = fs::remove_dir_all(&self.path).is_ok();
        if let Some(mut input) = janitor.stdin.take().filter(|_| is_gone) {
            let _ = input.write_all(b"\n");
        }
        let _ = janitor.wait();
    }
}

impl Scratch {
    pub fn new(keep: bool) -> io::Result<Self> {
        let folder = TempFolder::new(keep)?;
        let home = folder.path().join("home");
        let state = home.join(".openclaw");
        let scratch = Self { folder, workspace: state.join("workspace"), state, home };
        scratch.make_folders().map(|()| scratch)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn state(&self) -> &Path {
        &self.state
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    pub fn temporary(&self) -> PathBuf {
        self.path().join("tmp")
    }

    /// Removes everything that a plugin has stored.
    pub fn empty(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.path())? {
            let entry = entry?;
            match entry.file_type()?.is_dir() {
                true if entry.file_name() == "bridge" => {}
                true => fs::remove_dir_all(entry.path())?,
                false => fs::remove_file(entry.path())?,
            }
        }
        self.make_folders()
    }

    fn make_folders(&self) -> io::Result<()> {
        fs::create_dir_all(self.workspace())?;
        fs::create_dir(self.temporary())
    }

    /// Returns the mirror that holds the running plugin's copy.
    pub(super) fn plugin_mirror(&self) -> Mirror {
        Mirror(self.path().join("plugin"))
    }

    /// Returns the mirror that holds the replacements for the paths in the user's `openclaw.json`.
    pub(super) fn store_mirror(&self) -> Mirror {
        Mirror(self.path().join("stores"))
    }

    /// Returns the size of all files, without the bridge, the host's sessions and the plugin's
    /// dependencies.
    pub fn bytes_in_use(&self) -> u64 {
        let is_hosts = |path: &Path| {
            path.ends_with("sessions")
                && path.ancestors().nth(2) == Some(&self.state.join("agents"))
        };
        let entries = WalkDir::new(self.path()).into_iter();
        let bridge = self.path().join("bridge");
        let entries = entries.filter_entry(|it| {
            it.file_name() != "node_modules" && !is_hosts(it.path()) && it.path() != bridge
        });
        let files = entries.flatten().filter(|it| it.file_type().is_file());
        files.filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum()
    }

    /// Returns an explanation if the scratch folder's disk is full. The engine is then not to
    /// blame.
    pub fn lack_of_space(&self) -> Option<String> {
        let disk = statvfs(self.path()).ok()?;
        let lacks_inodes = disk.files() > 0 && disk.files_available() == 0;
        (free_bytes(&disk) < MIN_FREE_BYTES || lacks_inodes)
            .then(|| "the disk of the scratch folder is full; TMPDIR chooses another".into())
    }
}
