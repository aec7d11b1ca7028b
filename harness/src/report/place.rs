//! Where in the author's own files a finding belongs.

use std::path::{Path, PathBuf};

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

use crate::check::{Finding, Subject};
use crate::contract::Method;
use crate::trace::Kind;

const MANIFESTS: [&str; 2] = ["openclaw.plugin.json", "package.json"];
const SOURCE_ENDINGS: [&str; 6] = ["js", "mjs", "cjs", "ts", "mts", "cts"];
const BUILD_FOLDERS: [&str; 3] = ["dist", "build", "out"];
const OTHER_FOLDERS: [&str; 7] =
    ["node_modules", "target", "test", "tests", "__tests__", "examples", "coverage"];
const MAX_SOURCE_BYTES: u64 = 2 << 20;
const MAX_DEPTH: usize = 6;
const MAX_FILES: usize = 2_000;

/// A place in the author's files.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Place {
    /// Relative to the top of the git repository, else to the current folder or the plugin's.
    pub path: String,
    /// From 1.
    pub line: usize,
    /// From 1.
    pub column: usize,
}

/// The plugin's source files, read once for a whole report.
pub struct Sources<'a> {
    subject: &'a Subject,
    /// The plugin's folder, as the start of a [`Place::path`].
    prefix: PathBuf,
    /// Paths and texts, the likeliest home of the engine first.
    files: Vec<(PathBuf, String)>,
}

impl<'a> Sources<'a> {
    pub fn of(subject: &'a Subject) -> Self {
        let folder = subject.folder.as_ref().and_then(|folder| folder.canonicalize().ok());
        let mut files = folder.as_deref().map(read_sources).unwrap_or_default();
        let required =
            [Method::Ingest, Method::Assemble, Method::Compact].map(|it| definition(it.name()));
        files.sort_by_cached_key(|(path, text)| {
            let lacking = required.iter().filter(|method| !method.is_match(text)).count();
            (lacking, BUILD_FOLDERS.iter().any(|folder| path.starts_with(folder)))
        });
        Self { subject, prefix: folder.as_deref().map(prefix).unwrap_or_default(), files }
    }

    /// The frame that threw, else the definition of the method concerned, else a manifest,
    /// `info` or the entry. `None` where the author has no files, as with a packed plugin.
    pub fn place(&self, finding: &Finding) -> Option<Place> {
        let folder = self.subject.folder.as_ref()?;
        let thrown =
            finding.code.as_ref().map(|code| self.at(&code.path, code.at.line, code.at.column));
        let defined = || member(finding).and_then(|name| self.defining(name));
        let named = || {
            let message = finding.message.replace("the manifest", MANIFESTS[0]);
            let is_named = |file: &&str| message.contains(file) && folder.join(file).is_file();
            MANIFESTS.into_iter().find(is_named).map(|file| self.at(file, 1, 1))
        };
        let declared = || self.defining("info").filter(|_| !finding.rule.is_fatal());
        thrown.or_else(defined).or_else(named).or_else(declared).or_else(|| self.entry())
    }

    /// The entry file, or else a manifest.
    pub fn entry(&self) -> Option<Place> {
        let folder = self.subject.folder.as_ref()?;
        let files = self.subject.entry.iter().map(PathBuf::as_path).chain(MANIFESTS.map(Path::new));
        files.into_iter().find(|file| folder.join(file).is_file()).map(|file| self.at(file, 1, 1))
    }

    fn defining(&self, name: &str) -> Option<Place> {
        let definition = definition(name);
        self.files.iter().find_map(|(path, text)| {
            let before =
                &text[..definition.captures(text)?.iter().skip(1).flatten().next()?.start()];
            let line_start = before.rfind('\n').map_or(0, |end| end + 1);
            let column = before[line_start..].encode_utf16().count() + 1;
            Some(self.at(path, before.matches('\n').count() + 1, column))
        })
    }

    fn at(&self, path: impl AsRef<Path>, line: usize, column: usize) -> Place {
        Place {
            path: self.prefix.join(path).display().to_string(),
            line: line.max(1),
            column: column.max(1),
        }
    }
}

/// The member of the engine that a finding is about.
fn member(finding: &Finding) -> Option<&'static str> {
    let events = &finding.trace.events;
    let method = match &events.get(finding.event?)?.kind {
        Kind::Call(call) => call.method,
        Kind::Request(_) => Method::Assemble,
        _ => events[..finding.event?].iter().rev().find_map(|event| match &event.kind {
            Kind::Call(call) if call.method != Method::Dispose => Some(call.method),
            _ => None,
        })?,
    };
    match method {
        Method::Factory => Some("info"),
        Method::Hook | Method::Tool => None,
        method => Some(method.name()),
    }
}

/// Matches `name` where it is defined as a method, a function or a property, and not where called.
fn definition(name: &str) -> Regex {
    let modifiers = r"(?:(?:export|public|readonly|override|async|function|const|get)[ \t]+)";
    let method =
        format!(r"^[ \t]*{modifiers}*({name})[ \t]*\((?:[^;\n]*(?:[{{(,]|\}},?))?[ \t\r]*$");
    let property = format!(
        r"^[ \t]*{modifiers}*({name})[ \t]*(?::[ \t]*\w+[ \t]*)?[:=][ \t]*(?:async\b|function\b|[({{])"
    );
    let inline = format!(r"\basync[ \t]+({name})[ \t]*\(");
    Regex::new(&format!("(?m){method}|{property}|{inline}"))
        .expect("a method's name is a plain word")
}

fn read_sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let is_authors = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_other = name.starts_with('.') || OTHER_FOLDERS.contains(&&*name);
        entry.depth() == 0
            || !(is_other || [".d.", ".test.", ".spec."].iter().any(|it| name.contains(it)))
    };
    let is_source = |entry: &DirEntry| {
        entry.path().extension().is_some_and(|ending| SOURCE_ENDINGS.iter().any(|it| ending == *it))
            && entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)
    };
    let read = |entry: DirEntry| {
        let text = std::fs::read_to_string(entry.path()).ok()?;
        Some((entry.path().strip_prefix(folder).ok()?.to_owned(), text))
    };
    let walk = WalkDir::new(folder).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    walk.filter_entry(is_authors)
        .flatten()
        .filter(is_source)
        .take(MAX_FILES)
        .filter_map(read)
        .collect()
}

/// Code hosts want paths from the top of the repository.
fn prefix(folder: &Path) -> PathBuf {
    let repository = folder.ancestors().find(|top| top.join(".git").exists()).map(Path::to_owned);
    let top = repository.or_else(|| std::env::current_dir().ok());
    top.and_then(|top| Some(folder.strip_prefix(top).ok()?.to_owned())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::definition;

    #[test]
    fn a_definition_is_told_from_a_call_and_from_a_type() {
        let assemble = definition("assemble");
        for defined in [
            "  async assemble(params) {\r\n",
            "  public assemble(params: {\n",
            "  assemble: async (params) => ({}),",
            "export function assemble(\n",
            "const assemble = (params) => {",
            "return{async assemble(e){return e}}",
        ] {
            assert!(assemble.is_match(defined), "{defined}");
        }
        for other in [
            "  await this.assemble({\n",
            "  assemble(params);",
            "  assemble(p: P): Promise<R>;",
            "// assemble() {",
        ] {
            assert!(!assemble.is_match(other), "{other}");
        }
    }
}
