//! Tells the files that a run writes from those that it reads.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{Pid, getpgid, getpgrp};

use crate::atomic;
use crate::check::Plan;

/// These count as inputs even if the run may write to the whole of the plugin's folder.
const SOURCE_ENDINGS: [&str; 10] =
    ["js", "mjs", "cjs", "ts", "mts", "cts", "py", "toml", "yaml", "yml"];
const OWNER_WRITES: u32 = 0o200;

pub struct Outputs {
    plugin: PathBuf,
    reports: Vec<PathBuf>,
    /// The files and folders in which the run may write anything.
    writable: Vec<PathBuf>,
}

impl Outputs {
    pub fn new(plugin: &Path, reports: Vec<PathBuf>) -> Self {
        Self { plugin: resolved(plugin), reports, writable: Vec::new() }
    }

    pub fn follow(&mut self, plan: &Plan) {
        let scratch =
            Some(resolved(&std::env::temp_dir())).filter(|it| it.starts_with(&self.plugin));
        let allowed = plan.setup.config.writable_paths();
        self.writable = allowed.chain(scratch).chain(plan.origin.findings.clone()).collect();
    }

    pub fn contains(&self, path: &Path) -> bool {
        let path = resolved(path);
        let is_source = SOURCE_ENDINGS.iter().any(|it| path.extension() == Some(it.as_ref()));
        let mut writable = self.writable.iter().map(|it| resolved(it));
        writable.any(|it| path.starts_with(&it) && !(is_source && self.plugin.starts_with(&it)))
            || self.reports.iter().any(|report| resolved(report) == path)
            || atomic::is_draft(&path)
            || receives_our_output(&path)
    }
}

/// Resolves the links in as much of a path as exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolve = |start: &Path| {
        Some(start.canonicalize().ok()?.iter().chain(path.strip_prefix(start).ok()?).collect())
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.clone())
}

/// Says whether the shell sends our output to a file, directly or through a program such as `tee`.
fn receives_our_output(path: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let Some(file) = identity(path) else { return false };
    let streams = ["/dev/fd/1", "/dev/fd/2"].map(PathBuf::from).into_iter();
    streams.chain(written_by_pipeline()).any(|stream| identity(&stream) == Some(file))
}

/// Lists the descriptors that the programs of our process group write to. Only Linux shows them.
fn written_by_pipeline() -> impl Iterator<Item = PathBuf> {
    let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let is_in_group = |process: &fs::DirEntry| {
        let id = process.file_name().to_string_lossy().parse().map(Pid::from_raw);
        id.is_ok_and(|id| getpgid(Some(id)) == Ok(getpgrp()))
    };
    let descriptors =
        list("/proc".into()).filter(is_in_group).flat_map(move |it| list(it.path().join("fd")));
    let is_written =
        |it: &fs::DirEntry| it.metadata().is_ok_and(|link| link.mode() & OWNER_WRITES != 0);
    descriptors.filter(is_written).map(|descriptor| descriptor.path())
}
