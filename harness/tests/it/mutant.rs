//! Small changes to sound engines: faulty ones (mutants), and sound ones (variants).

use std::fs;
use std::path::{Path, PathBuf};

use ctxcheck::config;
use ctxcheck::contract::HostId;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use walkdir::WalkDir;

pub const ENGINES: [&str; 5] =
    ["delegating", "owning", "summary-graph", "shared-memory", "retrieval"];

/// The kinds of fault that engines are known to have.
pub const KINDS: [&str; 26] = [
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
    "empty-content",
    "instance-lifecycle",
    "memory",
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

/// `docs/engines.md` documents the keys too.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mutant {
    /// The file's name, without its ending.
    #[serde(skip)]
    pub name: String,
    /// The engine that is changed: a reference engine or a test plugin.
    pub base: String,
    /// One of [`KINDS`]. For a variant, the fault that it could be mistaken for.
    pub kind: String,
    /// Where the fault came from. A variant has no origin.
    pub origin: Option<Origin>,
    /// The address of the bug report that it rebuilds.
    pub report: Option<String>,
    pub about: String,
    /// The rule that must catch it.
    pub rule: Option<String>,
    /// The cause that this rule must give, without the digest that ends an error's cause. A `*` at
    /// its end stands for any text.
    pub cause: Option<String>,
    /// Whether the fault deserves no more than advice.
    #[serde(default)]
    pub advice: bool,
    /// The other rules that it trips. All the rest must stay silent.
    #[serde(default)]
    pub also: Vec<String>,
    /// Why no rule catches it, if none does.
    pub missed: Option<String>,
    /// The scenario that shows it.
    pub scenario: Option<String>,
    /// In place of a scenario: the generated sessions that have this value of a dimension.
    pub value: Option<String>,
    /// In place of a scenario: how long the fuzzer needs to find it.
    pub search: Option<SearchLength>,
    /// For a variant: the suites that could mistake it for a fault.
    #[serde(default)]
    pub suites: Vec<String>,
    /// The host on which the change shows, if that is not 2026.9.
    pub host: Option<HostId>,
    /// Whether it is checked as the archive that `npm pack` would make of it.
    #[serde(default)]
    pub packed: bool,
    /// Settings on top of the base's `ctxcheck.toml`.
    #[serde(default)]
    config: toml::Table,
    pub edits: Vec<Edit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// Written together with the rule that catches it.
    Rules,
    /// Written together with the fuzzer.
    Fuzzer,
    /// Rebuilt from a public bug report.
    BugReport,
    /// A memory bug, written without sight of the rules.
    BlindMemory,
    /// A slip in what an engine shows or stores, written without sight of the rules.
    BlindContent,
    /// Written for the fuzzer, without sight of it.
    BlindFuzzer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SearchLength {
    /// Every sweep searches for it.
    Short,
    /// The sweep searches for it only on request.
    Long,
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

pub fn plugins_folder() -> PathBuf {
    tests_folder().join("plugins")
}

fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/tests")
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

    pub fn named(name: &str) -> Self {
        Self::read(&tests_folder().join(format!("mutants/{name}.toml")))
    }

    fn read_folder(folder: &str) -> Vec<Self> {
        files_in(&tests_folder().join(folder)).map(|path| Self::read(&path)).collect()
    }

    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let mutant: Self =
            toml::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        Self { name: path.file_stem().unwrap().to_string_lossy().into(), ..mutant }
    }

    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.rule.iter().chain(&self.also).map(String::as_str)
    }

    /// A copy of the base engine, changed. Its `ctxcheck.toml` is in the same folder.
    pub fn build(&self) -> TempDir {
        let built = TempDir::with_prefix(format!("{}-", self.name)).unwrap();
        let is_reference = ENGINES.contains(&self.base.as_str());
        let base = if is_reference { engines_folder() } else { plugins_folder() }.join(&self.base);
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
