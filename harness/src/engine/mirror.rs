//! Copies of the user's files in the scratch folder, under their full paths.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// A file or folder past either limit is not worth copying at every start.
const MAX_BYTES: u64 = 32 << 20;
const MAX_FILES: usize = 2_000;

#[derive(Clone)]
pub struct Mirror(pub PathBuf);

impl Mirror {
    /// Returns the path of the copy of an absolute path.
    pub fn path_of(&self, original: &Path) -> PathBuf {
        self.0.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// Returns the original path of a copy. A path outside the mirror is returned unchanged.
    pub fn original_of(&self, copy: &Path) -> PathBuf {
        copy.strip_prefix(&self.0).map_or_else(|_| copy.into(), |rest| Path::new("/").join(rest))
    }

    /// Makes the original readable at its place in the mirror.
    pub fn link(&self, original: &Path) -> io::Result<()> {
        symlink(original, self.path_of(original))
    }

    /// Copies a file or a folder, without the files that are unwanted or cannot be read. Installed
    /// packages are linked.
    pub fn copy(&self, original: &Path, is_wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
        let mut entries = WalkDir::new(original).into_iter();
        while let Some(entry) = entries.next() {
            let Some(entry) = entry.ok().filter(|entry| is_wanted(entry.path())) else { continue };
            let (from, to) = (entry.path(), self.path_of(entry.path()));
            let kind = if entry.depth() == 0 { from.metadata() } else { from.symlink_metadata() };
            let Ok(kind) = kind else { continue };
            let copied = if kind.is_dir() && is_packages(from) {
                entries.skip_current_dir();
                self.link(from)
            } else if kind.is_dir() {
                fs::create_dir_all(to)
            } else if kind.is_file() {
                fs::copy(from, to).map(drop)
            } else if kind.is_symlink() {
                symlink(fs::read_link(from)?, to)
            } else {
                self.link(from)
            };
            // The user may be changing the folder during the copy.
            use io::ErrorKind::{AlreadyExists, NotFound, PermissionDenied};
            match copied {
                Err(cause)
                    if matches!(cause.kind(), AlreadyExists | NotFound | PermissionDenied) => {}
                other => other?,
            }
        }
        Ok(())
    }
}

fn is_packages(path: &Path) -> bool {
    path.ends_with("node_modules")
}

/// Says whether a file or a folder is small enough to copy.
pub fn is_small(path: &Path) -> bool {
    let entries = WalkDir::new(path).into_iter().filter_entry(|it| !is_packages(it.path()));
    let mut bytes = 0;
    entries.flatten().enumerate().all(|(count, entry)| {
        bytes += entry.metadata().map_or(0, |file| file.len());
        bytes <= MAX_BYTES && count < MAX_FILES
    })
}
