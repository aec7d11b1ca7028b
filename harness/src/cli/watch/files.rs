//! Finds out whether a file that a run may read has changed.
//!
//! It polls, because the system's events miss mounted folders and a folder that a build deletes and
//! creates again. The poller of the `notify` crate cannot skip `.git`, or look at packages less often.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use walkdir::{DirEntry, WalkDir};

use super::outputs::Outputs;
use crate::check::Plan;
use crate::engine::Target;

/// No plugin reads these, and tools write to them all the time.
const IGNORED_FOLDERS: [&str; 5] =
    [".git", ".ctxcheck", "ctxcheck-snapshots", "__pycache__", ".vite"];
/// Editors keep unsaved text in such files.
const IGNORED_ENDINGS: [&str; 4] = [".swp", ".swo", ".swx", "~"];
const PACKAGES: &str = "node_modules";
/// The pause after a poll is at least this many times as long as the poll.
const PAUSE_PER_POLL: u32 = 10;

/// A file's inode, size and time of change.
type Version = (u64, u64, i64, i64);

pub struct Files {
    roots: Vec<PathBuf>,
    target: Target,
    outputs: Outputs,
    own: Versions,
    /// Installed packages are many, so they must not delay the polls of the plugin's own files.
    packages: Versions,
    package_folders: Vec<PathBuf>,
    /// The modules that the plugin has loaded, wherever they are.
    modules: BTreeSet<PathBuf>,
}

/// Some files, as they were at their last poll.
#[derive(Default)]
struct Versions {
    files: BTreeMap<PathBuf, Version>,
    next_poll: Option<Instant>,
}

impl Files {
    /// `inputs` and `reports` are the files that the command line names.
    pub fn new(plan: &Plan, inputs: &[&Path], reports: Vec<PathBuf>) -> Self {
        let target = plan.setup.target.clone();
        // A packed plugin is one file, and an `--exec` engine is taken to live in this folder.
        let named = Some(Path::new(&plan.origin.target)).filter(|path| path.is_file());
        let plugin = target.folder().or(named).unwrap_or(Path::new("."));
        let configs = plan.origin.config.iter().map(Path::new);
        let roots = configs.chain(inputs.iter().copied()).chain([plugin]).map(Path::to_owned);
        let (roots, outputs) = (roots.collect(), Outputs::new(plugin, reports));
        let (own, packages, package_folders, modules) = Default::default();
        let mut files = Self { roots, target, outputs, own, packages, package_folders, modules };
        files.poll();
        files
    }

    /// Takes over what the next run loads and may write.
    pub fn follow(&mut self, plan: &Plan) {
        self.target = plan.setup.target.clone();
        self.outputs.follow(plan);
    }

    /// Says whether an input was changed, added or removed since the last call.
    pub fn have_changed(&mut self) -> bool {
        self.poll().iter().any(|path| !self.outputs.contains(path))
    }

    fn poll(&mut self) -> Vec<PathBuf> {
        let is_in_place = self.target.folder().is_some();
        for module in self.target.loaded_modules().into_iter().filter(|_| is_in_place) {
            if self.modules.insert(module.clone()) && !self.own.files.contains_key(&module) {
                self.own.files.extend(version(module));
            }
        }
        let mut changed = self.own.poll(|| {
            let (files, package_folders) = own_files(&self.roots);
            self.package_folders = package_folders;
            files.into_iter().chain(self.modules.iter().cloned())
        });
        changed.extend(self.packages.poll(|| {
            let walk = |folder| WalkDir::new(folder).into_iter().filter_entry(is_watched);
            self.package_folders.iter().flat_map(walk).flatten().map(DirEntry::into_path)
        }));
        changed
    }
}

impl Versions {
    /// Returns the paths that changed, or none if it is too early to look again.
    fn poll<I: Iterator<Item = PathBuf>>(&mut self, list: impl FnOnce() -> I) -> Vec<PathBuf> {
        let began = Instant::now();
        if Some(began) < self.next_poll {
            return Vec::new();
        }
        let before = std::mem::replace(&mut self.files, list().filter_map(version).collect());
        let paths = before.keys().chain(self.files.keys());
        let changed = paths.filter(|it| before.get(*it) != self.files.get(*it)).cloned().collect();
        self.next_poll = Some(began + began.elapsed() * PAUSE_PER_POLL);
        changed
    }
}

/// Returns what is in the roots without installed packages, and the folders of those packages.
fn own_files(roots: &[PathBuf]) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let (mut files, mut package_folders) = (Vec::new(), Vec::new());
    for root in roots {
        let mut walk = WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_watched);
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            if entry.file_type().is_dir() && entry.file_name() == PACKAGES {
                walk.skip_current_dir();
                package_folders.push(entry.into_path());
            } else {
                files.push(entry.into_path());
            }
        }
    }
    (files, package_folders)
}

fn is_watched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_ignored = IGNORED_FOLDERS.contains(&&*name)
        || IGNORED_ENDINGS.iter().any(|ending| name.ends_with(ending));
    entry.depth() == 0 || !is_ignored
}

fn version(path: PathBuf) -> Option<(PathBuf, Version)> {
    let file = path.metadata().ok().filter(|it| it.is_file())?;
    Some((path, (file.ino(), file.len(), file.mtime(), file.mtime_nsec())))
}
