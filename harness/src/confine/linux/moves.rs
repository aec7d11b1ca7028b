//! Renames and links files on behalf of a confined process.
//!
//! The first Landlock (Linux 5.13 to 5.18) refuses every rename and link between two folders, even
//! where the process may write in both. That would break a sound engine.

use std::fs;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::libc;
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::seccomp::Verdict;

/// A system call that gives a file a new name.
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
    pub kind: Kind,
}

pub enum Kind {
    Rename(RenameFlags),
    Link,
}

pub const CALLS: &[libc::c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
    RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_linkat,
];

/// The `libc` crate does not name this call on every processor.
pub const RENAMEAT: libc::c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

impl Move {
    /// Makes the move if both of its folders are writable. Any other is left to Landlock.
    pub fn perform(&self, writable: &[PathBuf]) -> Verdict {
        let within_writable = |path: &Path| {
            let folder = path.parent()?.canonicalize().ok()?;
            let is_writable = writable.iter().any(|allowed| folder.starts_with(allowed));
            is_writable.then_some(folder.join(path.file_name()?))
        };
        let Some((from, to)) = within_writable(&self.from).zip(within_writable(&self.to)) else {
            return Verdict::Run;
        };
        let moved = match self.kind {
            Kind::Rename(flags) => renameat_with(CWD, from, CWD, to, flags).map_err(Into::into),
            Kind::Link => fs::hard_link(from, to),
        };
        match moved {
            Ok(()) => Verdict::Skip,
            Err(cause) => Verdict::Fail(cause.raw_os_error().map_or(Errno::EIO, Errno::from_raw)),
        }
    }
}
