//! The cases that a campaign keeps: ordinary scenarios, in a folder for each host.
//!
//! A case is named after its content and written in one step, so campaigns can share a folder, and
//! one that is killed leaves every case whole.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Case;
use crate::atomic;
use crate::contract::HostId;
use crate::scenario::Scenario;

const VERSION: u32 = 1;
const LABEL: &str = "corpus.toml";

#[derive(Debug)]
pub struct Corpus {
    folder: PathBuf,
}

#[derive(Debug, Default)]
pub struct Contents {
    pub entries: Vec<Entry>,
    /// What is wrong with each file that was left out.
    pub skipped: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub path: PathBuf,
    pub case: Case,
}

#[derive(Debug, thiserror::Error)]
#[error("the corpus {}: {problem}", path.display())]
pub struct CorpusError {
    path: PathBuf,
    problem: String,
}

#[derive(Deserialize)]
struct Label {
    version: u32,
}

impl Corpus {
    /// Opens a corpus for writing, and creates it if it does not exist.
    pub fn create(folder: &Path) -> Result<Self, CorpusError> {
        let label = folder.join(LABEL);
        let made = match label.exists() {
            true => atomic::check_writable(&label),
            false => atomic::write(&label, &format!("version = {VERSION}\n")),
        };
        made.map_err(|cause| fault(folder, format!("cannot write to it: {cause}")))?;
        Self::open(folder)
    }

    pub fn open(folder: &Path) -> Result<Self, CorpusError> {
        let text = fs::read_to_string(folder.join(LABEL)).map_err(|cause| {
            fault(folder, format!("cannot read its {LABEL}, which `ctxcheck fuzz` writes: {cause}"))
        })?;
        let Label { version } = crate::config::parse_toml(&text)
            .map_err(|problem| fault(folder, format!("{LABEL}: {problem}")))?;
        if version != VERSION {
            let problem =
                format!("it has version {version}, and this ctxcheck reads version {VERSION}");
            return Err(fault(folder, problem));
        }
        Ok(Self { folder: folder.to_owned() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns every case, in an order that does not depend on the file system.
    pub fn read(&self) -> Result<Contents, CorpusError> {
        let mut contents = Contents::default();
        for host in HostId::ALL {
            for path in scenario_files(&self.folder.join(host.name()))? {
                match Scenario::read(&path) {
                    Ok(scenario) => {
                        contents.entries.push(Entry { path, case: Case::new(host, scenario) })
                    }
                    Err(error) => contents.skipped.push(error.to_string()),
                }
            }
        }
        Ok(contents)
    }

    /// Saves a case, and says whether it is new to the corpus.
    pub fn add(&self, case: &Case) -> Result<bool, CorpusError> {
        let path = self.folder.join(case.host.name()).join(case.digest() + ".yaml");
        if path.exists() {
            return Ok(false);
        }
        atomic::write(&path, &case.scenario.to_yaml())
            .map_err(|cause| fault(&self.folder, format!("cannot add a case: {cause}")))?;
        Ok(true)
    }

    /// Removes a case's file, and says whether it did. It keeps a file that a user wrote, edited or
    /// renamed.
    pub fn remove(&self, entry: &Entry) -> Result<bool, CorpusError> {
        if entry.path.file_stem().is_none_or(|name| *name != *entry.case.digest()) {
            return Ok(false);
        }
        match fs::remove_file(&entry.path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(fault(&self.folder, format!("cannot remove a case: {cause}")))
            }
            _ => Ok(true),
        }
    }
}

fn scenario_files(folder: &Path) -> Result<Vec<PathBuf>, CorpusError> {
    let listed =
        fs::read_dir(folder).and_then(|files| files.map(|file| Ok(file?.path())).collect());
    let mut paths: Vec<PathBuf> = match listed {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(|cause| fault(folder, format!("cannot list it: {cause}")))?,
    };
    let is_yaml =
        |ending: &std::ffi::OsStr| ["yaml", "yml"].iter().any(|it| ending.eq_ignore_ascii_case(it));
    paths.retain(|path| path.extension().is_some_and(is_yaml));
    paths.sort();
    Ok(paths)
}

fn fault(path: &Path, problem: String) -> CorpusError {
    CorpusError { path: path.to_owned(), problem }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::{Kind, Random, Search, SearchSpace};

    fn cases(count: usize) -> Vec<Case> {
        let space = SearchSpace {
            kinds: Kind::ALL.into(),
            hosts: HostId::ALL.into(),
            has_services: true,
            options: Vec::new(),
        };
        let mut search = Search::new(space, Random::new("corpus"));
        std::iter::successors(Some(search.generate()), |last| Some(search.mutate(Some(last))))
            .take(count)
            .collect()
    }

    #[test]
    fn a_case_is_read_back_as_it_was_and_stored_once() {
        let folder = tempfile::tempdir().unwrap();
        let corpus = Corpus::create(folder.path()).unwrap();
        let cases = cases(150);
        let added = cases.iter().filter(|case| corpus.add(case).unwrap()).count();
        let contents = corpus.read().unwrap();
        assert_eq!((contents.entries.len(), contents.skipped), (added, Vec::new()));
        for entry in contents.entries {
            assert!(cases.contains(&entry.case), "{} changed", entry.case.scenario.to_yaml());
            assert!(!corpus.add(&entry.case).unwrap());
        }
    }

    #[test]
    fn broken_files_are_skipped_and_peoples_own_are_never_removed() {
        let folder = tempfile::tempdir().unwrap();
        let corpus = Corpus::create(folder.path()).unwrap();
        let write = |name: &str, text| {
            atomic::write(&folder.path().join("2026.9").join(name), text).unwrap()
        };
        write("Mine.YML", "\u{feff}steps:\r\n  - turn: {}\r\n");
        write("broken.yaml", "steps: [turn");
        write(".tmpAbc123", "steps:");
        let Contents { entries, skipped } = corpus.read().unwrap();
        assert!(
            matches!(&skipped[..], [problem] if problem.contains("broken.yaml")),
            "{skipped:?}"
        );
        assert!(!corpus.remove(&entries[0]).unwrap());
        assert!(entries[0].path.exists());
    }

    #[test]
    fn a_later_version_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(LABEL), "version = 2\n").unwrap();
        let error = Corpus::create(folder.path()).unwrap_err().to_string();
        assert!(error.contains("it has version 2"), "{error}");
        assert_eq!(fs::read_to_string(folder.path().join(LABEL)).unwrap(), "version = 2\n");
    }
}
