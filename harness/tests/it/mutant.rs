//! Small changes to the reference engines: faulty ones (mutants), and sound ones (variants).

use std::fs;
use std::path::{Path, PathBuf};

use ctxcheck::config;
use ctxcheck::contract::HostId;
use serde::Deserialize;
use tempfile::TempDir;
use walkdir::WalkDir;

pub const ENGINES: [&str; 5] =
    ["delegating", "owning", "summary-graph", "shared-memory", "retrieval"];

/// The kinds of fault that engines are known to have.
pub const KINDS: [&str; 24] = [
    "activation",
    "blocking-skip",
    "budget",
    "cache-prefix",
    "capability",
    "capture-loss",
    "commit-protocol",
    "compact-ineffective",
    "concurrency",
    "double-injection",
    "duplication",
    "durable-undeclared",
    "instance-lifecycle",
    "message-shape",
    "pollution",
    "recent-loss",
    "replay-fidelity",
    "session-boundary",
    "side-effects",
    "stall",
    "summariser-failure",
    "throws-on-valid-input",
    "tool-pairing",
    "turn-order",
];

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mutant {
    /// The file's name, without its ending.
    #[serde(skip)]
    pub name: String,
    version: u32,
    /// The engine that is changed: a reference engine, an independent one, or a test plugin.
    pub base: String,
    /// One of [`KINDS`]. For a variant, the fault that it could be mistaken for.
    pub kind: String,
    pub about: String,
    /// The host on which the change shows, if that is not 2026.9.
    pub host: Option<HostId>,
    /// Whether the fault deserves no more than advice.
    #[serde(default)]
    pub advice: bool,
    /// Whether it is checked as the archive that `npm pack` would make of it.
    #[serde(default)]
    pub packed: bool,
    /// For a variant: the suites that could mistake it for a fault. The default is every suite.
    #[serde(default)]
    pub suites: Vec<String>,
    /// For a rebuilt bug report: its address.
    pub report: Option<String>,
    /// The rule that must catch it.
    pub rule: Option<String>,
    /// Other rules that it must trip.
    #[serde(default)]
    pub also: Vec<String>,
    /// The scenario in which they must do so.
    pub scenario: Option<String>,
    /// In place of a scenario: the generated sessions that have this value of a dimension.
    pub value: Option<String>,
    /// Why no rule catches it, if none does.
    pub missed: Option<String>,
    /// Settings on top of the base's `ctxcheck.toml`.
    #[serde(default)]
    config: toml::Table,
    pub edits: Vec<Edit>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub file: PathBuf,
    /// A text that stands exactly once in the file. Without it, the file is written whole.
    find: Option<String>,
    replace: String,
}

pub fn engines_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/engines")
}

impl Mutant {
    /// The faulty engines, by name.
    pub fn all() -> Vec<Self> {
        Self::read_folder("mutants")
    }

    /// The sound engines that look like faulty ones, by name.
    pub fn variants() -> Vec<Self> {
        Self::read_folder("variants")
    }

    /// The faults that users of public engines have reported.
    pub fn reported() -> Vec<Self> {
        Self::read_folder("../tests/reported")
    }

    /// The memory bugs in the two engines that were written without sight of the rules.
    pub fn memory_bugs() -> Vec<Self> {
        Self::read_folder("../tests/independent/bugs")
    }

    /// The slips in what an engine shows or stores that were written without sight of the rules.
    pub fn blind() -> Vec<Self> {
        Self::read_folder("../tests/blind")
    }

    /// Every change in a folder of `harness/engines`, by name.
    pub fn read_folder(folder: &str) -> Vec<Self> {
        let files = files_in(&engines_folder().join(folder));
        files.filter(|path| config::is_toml(path)).map(|path| Self::read(&path)).collect()
    }

    pub fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let mutant: Self =
            toml::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        assert_eq!(mutant.version, 1, "{} has an unknown version", path.display());
        Self { name: path.file_stem().unwrap().to_string_lossy().into(), ..mutant }
    }

    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.rule.iter().chain(&self.also).map(String::as_str)
    }

    /// A copy of the base engine, changed. Its `ctxcheck.toml` is in the same folder.
    pub fn build(&self) -> TempDir {
        let built = TempDir::with_prefix(format!("{}-", self.name)).unwrap();
        let homes = [".", "../tests/independent", "../tests/plugins"];
        let mut bases = homes.into_iter().map(|home| engines_folder().join(home).join(&self.base));
        let base = bases.find(|base| base.is_dir()).expect("the base exists");
        for source in files_in(&base) {
            let copy = built.path().join(source.strip_prefix(&base).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(source, copy).unwrap();
        }
        for Edit { file, find, replace } in &self.edits {
            let Some(find) = find else {
                fs::write(built.path().join(file), replace).unwrap();
                continue;
            };
            rewrite(&built.path().join(file), |text| {
                let found = text.matches(find).count();
                assert_eq!(found, 1, "{}: {find:?} must stand once in {file:?}", self.name);
                text.replace(find, replace)
            });
        }
        rewrite(&built.path().join(config::FILE_NAME), |text| {
            let mut settings = text.parse().unwrap();
            merge(&mut settings, &self.config);
            settings.to_string()
        });
        built
    }
}

pub fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.file_name() != ".ctxcheck").map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path())
}

fn rewrite(path: &Path, change: impl FnOnce(&str) -> String) {
    fs::write(path, change(&fs::read_to_string(path).unwrap_or_default())).unwrap();
}

fn merge(settings: &mut toml::Table, extra: &toml::Table) {
    for (key, value) in extra {
        match (settings.get_mut(key), value) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(more)) => merge(inner, more),
            _ => drop(settings.insert(key.clone(), value.clone())),
        }
    }
}
