//! A folder of insta snapshots that hold what the models got in each scenario.

mod text;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use similar::TextDiff;
use walkdir::WalkDir;

use super::context::{Writer, requests};
use crate::atomic;
use crate::config::Config;
use crate::contract::HostId;
use crate::stable::volatile::{Volatile, are_alike};
use crate::trace::Trace;

/// Says what a snapshot holds, and gives the version of its layout.
const EXPRESSION: &str = "what the model got (ctxcheck, version 2)";
/// Version 1 holds the messages in brief, and no request to the summariser.
const BRIEF_EXPRESSION: &str = "what the model got (ctxcheck, version 1)";
const CONTEXT_LINES: usize = 2;

/// The contexts of one run, to be compared with the snapshots in a folder.
pub struct Snapshots {
    folder: PathBuf,
    volatile: Volatile,
    taken: BTreeMap<PathBuf, TakenSnapshot>,
}

struct TakenSnapshot {
    context: String,
    /// The context as version 1 holds it.
    brief: String,
    /// The path that ctxcheck 0.1.0 used. Two scenarios could share such a path.
    former_path: PathBuf,
}

/// The text of a stored snapshot, by its layout.
enum Stored {
    Whole(String),
    Brief(String),
}

/// A snapshot that is new, or that differs from the stored one.
pub struct Change {
    pub path: PathBuf,
    pub kind: ChangeKind,
    text: String,
}

#[derive(PartialEq)]
pub enum ChangeKind {
    New,
    /// It differs, as this unified diff shows.
    Different(String),
    /// The stored one is of version 1, and is the same as far as that version shows.
    Outdated,
}

impl Snapshots {
    /// `plugin` is the folder of the engine's code.
    pub fn new(folder: PathBuf, plugin: Option<&Path>, config: &Config) -> Self {
        Self { folder, volatile: Volatile::new(plugin, config), taken: BTreeMap::new() }
    }

    pub fn add(&mut self, scenario: &str, trace: &Trace, config: &Config) {
        let [path, former_path] = self.paths(trace.host, scenario);
        let writer = Writer { script: &trace.script, config };
        let [context, brief] =
            [text::text(trace, &writer, &self.volatile), requests(trace, &writer)]
                .map(|text| text.trim_end().into());
        self.taken.insert(path, TakenSnapshot { context, brief, former_path });
    }

    pub fn is_stored(&self, host: HostId, scenario: &str) -> bool {
        self.paths(host, scenario).iter().any(|path| path.exists())
    }

    /// Returns the stored snapshots that belong to none of these scenarios.
    pub fn without_scenario<'a>(&self, scenarios: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
        let on_every_host =
            |name| HostId::ALL.into_iter().flat_map(move |host| self.paths(host, name));
        let known: HashSet<_> = scenarios.flat_map(on_every_host).collect();
        let files = WalkDir::new(&self.folder).sort_by_file_name().into_iter().flatten();
        let snapshots =
            files.map(|it| it.into_path()).filter(|it| it.extension() == Some("snap".as_ref()));
        snapshots.filter(|path| !known.contains(path)).collect()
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
        for (path, TakenSnapshot { context, brief, former_path }) in &self.taken {
            let former = Some(former_path).filter(|it| !self.taken.contains_key(*it));
            let stored = [path].into_iter().chain(former).find(|it| it.exists());
            let kind = match stored.map(|it| read(it)).transpose()? {
                None => ChangeKind::New,
                Some(Stored::Whole(old)) if are_alike(&old, context) => continue,
                Some(Stored::Whole(old)) => ChangeKind::Different(diff(&old, context)),
                Some(Stored::Brief(old)) if old == *brief => ChangeKind::Outdated,
                Some(Stored::Brief(old)) => ChangeKind::Different(diff(&old, brief)),
            };
            changes.push(Change { path: path.clone(), kind, text: context.clone() });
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
    /// Leaves the new text beside the snapshot, for review.
    pub fn propose(&self) -> io::Result<()> {
        self.write(&pending(&self.path))
    }

    pub fn accept(&self) -> io::Result<()> {
        self.write(&self.path)
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        atomic::write(path, &format!("---\nexpression: \"{EXPRESSION}\"\n---\n{}\n", self.text))
    }
}

fn pending(path: &Path) -> PathBuf {
    path.with_extension("snap.new")
}

fn diff(old: &str, new: &str) -> String {
    let (old, new) = (format!("{old}\n"), format!("{new}\n"));
    TextDiff::from_lines(&old, &new).unified_diff().context_radius(CONTEXT_LINES).to_string()
}

fn read(path: &Path) -> io::Result<Stored> {
    let snapshot = insta::Snapshot::from_file(path)
        .map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
    let text = snapshot.as_text().map(ToString::to_string).unwrap_or_default();
    match snapshot.metadata().expression() {
        Some(EXPRESSION) => Ok(Stored::Whole(text)),
        Some(BRIEF_EXPRESSION) | None => Ok(Stored::Brief(text)),
        Some(other) => Err(io::Error::other(format!(
            "{} holds {other:?}, and this ctxcheck reads {EXPRESSION:?}",
            path.display()
        ))),
    }
}
