//! A folder of insta snapshots that hold what the model got in each scenario.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use similar::TextDiff;
use walkdir::WalkDir;

use crate::atomic;
use crate::contract::HostId;

/// Marks a snapshot as ours, and gives the version of its layout.
const EXPRESSION: &str = "what the model got (ctxcheck, version 1)";
const CONTEXT_LINES: usize = 2;

/// One run's contexts, to be held against a folder.
pub struct Snapshots {
    folder: PathBuf,
    taken: BTreeMap<PathBuf, String>,
}

/// A snapshot that is not as the folder has it. `None` stands for no file.
pub struct Change {
    pub path: PathBuf,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Snapshots {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, taken: BTreeMap::new() }
    }

    pub fn add(&mut self, host: HostId, scenario: &str, context: String) {
        self.taken.insert(self.path(host, scenario), context.trim_end().into());
    }

    pub fn count(&self) -> usize {
        self.taken.len()
    }

    /// What is new or different.
    pub fn changes(&self) -> io::Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (path, new) in &self.taken {
            let old = path.exists().then(|| read(path)).transpose()?.map(|(_, text)| text);
            if old.as_ref() != Some(new) {
                changes.push(Change { path: path.clone(), old, new: Some(new.clone()) });
            }
        }
        Ok(changes)
    }

    /// Our snapshots for these hosts that no scenario of this run gave.
    pub fn obsolete(&self, hosts: &[HostId]) -> Vec<Change> {
        let walk = |host: &HostId| WalkDir::new(self.folder.join(host.name())).sort_by_file_name();
        let files = hosts.iter().flat_map(walk).flatten().map(walkdir::DirEntry::into_path);
        let others = files.filter(|path| {
            path.extension().is_some_and(|ending| ending == "snap")
                && !self.taken.contains_key(path)
        });
        let change = |path: PathBuf| match read(&path) {
            Ok((true, old)) => Some(Change { path, old: Some(old), new: None }),
            _ => None,
        };
        others.filter_map(change).collect()
    }

    /// Removes what earlier runs left for review.
    pub fn clear_pending(&self) -> io::Result<()> {
        let pending = self.taken.keys().map(|path| pending(path));
        pending.filter(|path| path.exists()).try_for_each(std::fs::remove_file)
    }

    /// A scenario's name is its author's text, and must not lead out of the folder.
    fn path(&self, host: HostId, scenario: &str) -> PathBuf {
        let safe = |part: &str| part.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        let parts: Vec<_> = scenario.split('/').map(safe).collect();
        self.folder.join(format!("{host}/{}.snap", parts.join("/")))
    }
}

impl Change {
    pub fn diff(&self) -> String {
        let [old, new] = [&self.old, &self.new].map(|it| it.clone().unwrap_or_default() + "\n");
        TextDiff::from_lines(&old, &new).unified_diff().context_radius(CONTEXT_LINES).to_string()
    }

    /// Leaves the new text beside the snapshot, for review.
    pub fn propose(&self) -> io::Result<()> {
        self.new.as_ref().map_or(Ok(()), |new| write(&pending(&self.path), new))
    }

    pub fn accept(&self) -> io::Result<()> {
        match &self.new {
            Some(new) => write(&self.path, new),
            None => std::fs::remove_file(&self.path),
        }
    }
}

fn pending(path: &Path) -> PathBuf {
    path.with_extension("snap.new")
}

/// Whether the snapshot is one of ours, and its text.
fn read(path: &Path) -> io::Result<(bool, String)> {
    let snapshot = insta::Snapshot::from_file(path)
        .map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
    let text = snapshot.as_text().map(ToString::to_string).unwrap_or_default();
    Ok((snapshot.metadata().expression() == Some(EXPRESSION), text))
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    atomic::write(path, &format!("---\nexpression: \"{EXPRESSION}\"\n---\n{text}\n"))
}
