//! A folder of insta snapshots that hold what the model got in each scenario.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use similar::TextDiff;

use crate::atomic;
use crate::contract::HostId;

/// Says what a snapshot holds, and gives the version of its layout.
const EXPRESSION: &str = "what the model got (ctxcheck, version 1)";
const CONTEXT_LINES: usize = 2;

/// The contexts of one run, to be compared with the snapshots in a folder.
pub struct Snapshots {
    folder: PathBuf,
    taken: BTreeMap<PathBuf, Taken>,
}

struct Taken {
    context: String,
    /// The path that ctxcheck 0.1.0 used. Two scenarios could share such a path.
    former_path: PathBuf,
}

/// A snapshot that is new, or that differs from the stored one.
pub struct Change {
    pub path: PathBuf,
    old: Option<String>,
    new: String,
}

impl Snapshots {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, taken: BTreeMap::new() }
    }

    pub fn add(&mut self, host: HostId, scenario: &str, context: String) {
        let [path, former_path] = self.paths(host, scenario);
        self.taken.insert(path, Taken { context: context.trim_end().into(), former_path });
    }

    pub fn is_stored(&self, host: HostId, scenario: &str) -> bool {
        self.paths(host, scenario).iter().any(|path| path.exists())
    }

    /// Returns where a snapshot is kept, and where ctxcheck 0.1.0 kept it.
    fn paths(&self, host: HostId, scenario: &str) -> [PathBuf; 2] {
        let percent =
            |it: char| it.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect();
        [self.path(host, scenario, percent), self.path(host, scenario, |_| "_".into())]
    }

    pub fn count(&self) -> usize {
        self.taken.len()
    }

    /// Returns the snapshots that are new or differ from the stored ones.
    pub fn changes(&self) -> io::Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (path, Taken { context: new, former_path }) in &self.taken {
            let former = Some(former_path).filter(|it| !self.taken.contains_key(*it));
            let stored = [path].into_iter().chain(former).find(|it| it.exists());
            let old = stored.map(|it| read(it)).transpose()?;
            if old.as_ref() != Some(new) {
                changes.push(Change { path: path.clone(), old, new: new.clone() });
            }
        }
        Ok(changes)
    }

    /// Removes what earlier runs left for review.
    pub fn clear_pending(&self) -> io::Result<()> {
        let pending = self.taken.keys().map(|path| pending(path));
        pending.filter(|path| path.exists()).try_for_each(std::fs::remove_file)
    }

    /// Returns a snapshot's path. The scenario's name is escaped, since an author wrote it and it
    /// must not lead out of the folder.
    fn path(&self, host: HostId, scenario: &str, escape: fn(char) -> String) -> PathBuf {
        let safe = |it: char| {
            if it.is_alphanumeric() || "-_".contains(it) { it.into() } else { escape(it) }
        };
        let parts: Vec<String> =
            scenario.split('/').map(|part| part.chars().map(safe).collect()).collect();
        self.folder.join(format!("{host}/{}.snap", parts.join("/")))
    }
}

impl Change {
    /// Returns a unified diff, or `None` for a new snapshot.
    pub fn diff(&self) -> Option<String> {
        let (old, new) = (format!("{}\n", self.old.as_ref()?), format!("{}\n", self.new));
        let diff = TextDiff::from_lines(&old, &new);
        Some(diff.unified_diff().context_radius(CONTEXT_LINES).to_string())
    }

    /// Leaves the new text beside the snapshot, for review.
    pub fn propose(&self) -> io::Result<()> {
        self.write(&pending(&self.path))
    }

    pub fn accept(&self) -> io::Result<()> {
        self.write(&self.path)
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        atomic::write(path, &format!("---\nexpression: \"{EXPRESSION}\"\n---\n{}\n", self.new))
    }
}

fn pending(path: &Path) -> PathBuf {
    path.with_extension("snap.new")
}

fn read(path: &Path) -> io::Result<String> {
    let snapshot = insta::Snapshot::from_file(path)
        .map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
    if let Some(other) = snapshot.metadata().expression().filter(|it| *it != EXPRESSION) {
        let problem =
            format!("{} holds {other:?}, and this ctxcheck reads {EXPRESSION:?}", path.display());
        return Err(io::Error::other(problem));
    }
    Ok(snapshot.as_text().map(ToString::to_string).unwrap_or_default())
}
