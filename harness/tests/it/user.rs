//! The `ctxcheck` command, run as a user would: in a folder of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

/// Two turns, the second of which is committed twice.
pub const RETRY: &str = "steps:\n  - turn: {}\n  - turn: { commit: lose-ack }\n  - turn: {}\n";

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Folder {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Holds one of the test plugins, and [`RETRY`] as `retry.yaml`.
    pub fn with_plugin(name: &str) -> Self {
        let folder = Self::empty();
        folder.copy(&format!("harness/tests/plugins/{name}"), ".");
        folder.write("retry.yaml", RETRY);
        folder
    }

    /// Holds a sound engine with more code at some of its `/*markers*/`, and [`RETRY`].
    pub fn with_engine(code: &[(&str, &str)]) -> Self {
        let folder = Self::with_plugin("template");
        code.iter().for_each(|(marker, text)| folder.insert(marker, text));
        folder
    }

    pub fn insert(&self, marker: &str, code: &str) {
        self.edit("index.js", &format!("/*{marker}*/"), &format!("{code}\n/*{marker}*/"));
    }

    /// `ctxcheck run` on this folder and the newest host, with the JSON report.
    pub fn run(&self, more: &str) -> Ran {
        self.ctxcheck(&format!("run . --host 2026.9 --format json {more}"))
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    /// Copies a folder, and what its links point to. A relative `from` is in the repository.
    pub fn copy(&self, from: &str, to: &str) {
        let from = repository(from);
        for file in files_in(WalkDir::new(&from).follow_links(true), &from) {
            self.write(&format!("{to}/{file}"), fs::read(from.join(&file)).unwrap());
        }
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap_or_else(|cause| panic!("{file}: {cause}"))
    }

    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{file} does not hold {old}");
        self.write(file, text.replace(old, new));
    }

    pub fn files(&self) -> Vec<String> {
        files_in(WalkDir::new(&self.0), self.0.path())
    }

    /// The file in which a run saved the retried commit.
    pub fn saved_retry(&self) -> String {
        let is_retry = |file: &String| file.contains("findings/commit-retry-not-duplicate");
        self.files().into_iter().find(is_retry).unwrap()
    }

    /// A program in this folder, without the settings of whatever runs the tests.
    pub fn program(&self, name: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        for name in ["CI", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"] {
            command.env_remove(name);
        }
        command
    }

    /// Returns what git prints.
    pub fn git(&self, arguments: &str) -> String {
        let settings = "-c user.name=a -c user.email=a@example.org -c commit.gpgsign=false";
        Ran::of(self.program("git").args(format!("{settings} {arguments}").split(' '))).exits(0).out
    }

    /// Makes the folder a repository, with one commit of all its files.
    pub fn commit_all(&self) {
        for arguments in ["init -q -b main", "add .", "commit -qm first"] {
            self.git(arguments);
        }
    }

    /// `ctxcheck` with these arguments, quoted as for a shell.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_ctxcheck"));
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn ctxcheck(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let said = format!("{}\n{}", self.out, self.err);
        assert!(said.contains(words), "{words:?} is not in:\n{said}");
        self
    }

    /// The rule of each error and warning in a JSON report.
    pub fn alarms(&self) -> Vec<String> {
        let report = self.json();
        let findings = report["findings"].as_array().unwrap().iter();
        let alarms = findings.filter(|finding| finding["level"] != "advice");
        alarms.map(|finding| finding["rule"].as_str().unwrap().into()).collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }
}

fn files_in(walk: WalkDir, folder: &Path) -> Vec<String> {
    let entries = walk.sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|file| file.path().strip_prefix(folder).unwrap().display().to_string()).collect()
}
