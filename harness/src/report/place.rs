//! Finds the place in the author's own files that a finding points to.

use std::path::{Path, PathBuf};

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use walkdir::DirEntry;

use super::words;
use crate::check::build::{code_files, is_built};
use crate::check::{CodePlace, Finding, Report, Subject, Suspicion};
use crate::config::Secrets;
use crate::contract::Method;

const MANIFESTS: [&str; 2] = ["openclaw.plugin.json", "package.json"];
const MAX_SOURCE_BYTES: u64 = 2 << 20;
const MAX_LINE_BYTES: usize = 1_000;

/// A place in the author's files.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Place {
    /// The file's path, relative to the root of the git repository, or else to the current folder
    /// or the plugin's folder.
    pub path: String,
    /// The line, from 1.
    pub line: usize,
    /// The column, from 1.
    pub column: usize,
}

/// A line that may be the fault.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Suspect {
    #[serde(flatten)]
    pub place: Place,
    pub reason: Suspicion,
}

/// The plugin's source files, read once for a whole report.
pub struct Sources<'a> {
    subject: &'a Subject,
    /// What to redact from a line that is quoted.
    pub secrets: &'a Secrets,
    /// The plugin's folder, as the start of a [`Place::path`].
    prefix: PathBuf,
    /// The path and text of each file. The file most likely to define the engine comes first.
    files: Vec<(PathBuf, String)>,
}

impl<'a> Sources<'a> {
    pub fn of(report: &'a Report) -> Self {
        let (subject, secrets) = (&report.subject, &report.config.secrets);
        let folder = subject.folder.as_ref().and_then(|folder| folder.canonicalize().ok());
        let mut files = folder.as_deref().map(read_sources).unwrap_or_default();
        let required =
            [Method::Ingest, Method::Assemble, Method::Compact].map(|it| definition(it.name()));
        files.sort_by_cached_key(|(path, text)| {
            let lacking = required.iter().filter(|method| !method.is_match(text)).count();
            (is_built(path), lacking)
        });
        Self { subject, secrets, prefix: folder.as_deref().map(prefix).unwrap_or_default(), files }
    }

    /// Returns the frame that threw or the likeliest line, else the definition of the method, hook or tool concerned, else
    /// a manifest, `info` or the entry. It is `None` if the author has no files, as with a packed plugin.
    pub fn place(&self, finding: &Finding) -> Option<Place> {
        let folder = self.subject.folder.as_ref()?;
        let named = || {
            let message = finding.message.replace("the manifest", MANIFESTS[0]);
            let is_named = |file: &&str| message.contains(file) && folder.join(file).is_file();
            MANIFESTS.into_iter().find(is_named).map(|file| self.at(file, 1, 1))
        };
        let declared = || self.find(&definition("info")).filter(|_| !finding.rule.is_fatal());
        self.code(finding).or_else(named).or_else(declared).or_else(|| self.entry())
    }

    /// Returns the place in the code, if one is known. A source is preferred to a build, which is
    /// seldom in the repository.
    pub fn code(&self, finding: &Finding) -> Option<Place> {
        self.subject.folder.as_ref()?;
        let exact =
            self.thrown(finding).or_else(|| Some(self.suspects(finding).first()?.place.clone()));
        let defined = || self.find(&member(finding)?);
        let is_source = |place: &Place| !is_built(self.relative(place));
        match exact {
            Some(place) if is_source(&place) => Some(place),
            Some(place) => defined().filter(is_source).or(Some(place)),
            None => defined(),
        }
    }

    /// Returns the lines that are worth showing, each with its text and the reason.
    pub fn excerpts(&self, finding: &Finding) -> Vec<(Place, &str, &'static str)> {
        let thrown = self.thrown(finding).map(|place| (place, "the error was thrown"));
        let suspects = self.suspects(finding).into_iter();
        let places =
            thrown.into_iter().chain(suspects.map(|it| (it.place, words::suspicion(it.reason))));
        let with_text = |(place, why): (Place, _)| {
            let line = self.line(&place).filter(|line| line.len() <= MAX_LINE_BYTES)?;
            Some((place, line, why))
        };
        places.filter_map(with_text).collect()
    }

    fn thrown(&self, finding: &Finding) -> Option<Place> {
        finding.code.as_ref().map(|it| self.at(&it.path, it.at.line, it.at.column))
    }

    /// Returns the lines that may be the fault, the likeliest first. A line of minified code says
    /// nothing, and is left out.
    pub fn suspects(&self, finding: &Finding) -> Vec<Suspect> {
        let located = |CodePlace { path, at }: &CodePlace| {
            let place = self.at(path, at.line, 1);
            let line = self.line(&place).filter(|line| line.len() <= MAX_LINE_BYTES)?;
            Some(Place { column: line.len() - line.trim_ascii_start().len() + 1, ..place })
        };
        let candidates = finding.candidates.iter();
        candidates
            .filter_map(|it| Some(Suspect { place: located(&it.place)?, reason: it.reason }))
            .collect()
    }

    /// Returns the text of a place's line.
    pub fn line(&self, place: &Place) -> Option<&str> {
        let (_, text) = self.files.iter().find(|(path, _)| path == self.relative(place))?;
        text.trim_start_matches('\u{feff}').lines().nth(place.line - 1)
    }

    fn relative<'p>(&self, place: &'p Place) -> &'p Path {
        let path = Path::new(&place.path);
        path.strip_prefix(&self.prefix).unwrap_or(path)
    }

    /// Returns the entry file unless it is build output, or else a manifest.
    pub fn entry(&self) -> Option<Place> {
        let folder = self.subject.folder.as_ref()?;
        let entry = self.subject.entry.as_deref().filter(|path| !is_built(path));
        let mut files = entry.into_iter().chain(MANIFESTS.map(Path::new));
        files.find(|file| folder.join(file).is_file()).map(|file| self.at(file, 1, 1))
    }

    fn find(&self, definition: &Regex) -> Option<Place> {
        self.files.iter().find_map(|(path, text)| {
            let before =
                &text[..definition.captures(text)?.iter().skip(1).flatten().next()?.start()];
            let line_start = before.rfind('\n').map_or(0, |end| end + 1);
            let column = before[line_start..].encode_utf16().count() + 1;
            Some(self.at(path, before.matches('\n').count() + 1, column))
        })
    }

    /// Returns the place of a path that is relative to the plugin's folder.
    pub fn at(&self, path: impl AsRef<Path>, line: usize, column: usize) -> Place {
        Place {
            path: self.prefix.join(path).display().to_string(),
            line: line.max(1),
            column: column.max(1),
        }
    }
}

/// Returns a pattern for the definition of the method, hook or tool that a finding is about.
fn member(finding: &Finding) -> Option<Regex> {
    let call = finding.blamed_call();
    let name = call.and_then(|call| call.params.value["name"].as_str()).map(regex::escape);
    let quoted =
        |before: &str| Regex::new(&format!(r#"{before}\s*(["'`]{}["'`])"#, name.as_ref()?)).ok();
    match call.map(|call| call.method) {
        Some(Method::Hook) => quoted(r"\.(?:on|registerHook)\("),
        Some(Method::Tool) => quoted(r"(?:(?-u:\b)name\s*:|=)"),
        Some(Method::Factory) => Some(definition("info")),
        Some(method) => Some(definition(method.name())),
        None => finding.event.map(|_| definition(Method::Assemble.name())),
    }
}

/// Matches `name` where it is defined as a method, a function or a property, and not where called.
fn definition(name: &str) -> Regex {
    let modifiers = r"(?:(?:export|public|readonly|override|async|function|const|get)[ \t]+)";
    let method =
        format!(r"^[ \t]*{modifiers}*({name})[ \t]*\((?:[^;\n]*(?:[{{(,]|\}},?))?[ \t\r]*$");
    let property = format!(
        r"^[ \t]*{modifiers}*({name})[ \t]*(?::[ \t]*\w+[ \t]*)?[:=][ \t]*(?:(?:async|function)(?-u:\b)|[({{])"
    );
    let inline = format!(r"(?-u:\b)async[ \t]+({name})[ \t]*\(");
    Regex::new(&format!("(?m){method}|{property}|{inline}"))
        .expect("a method's name is a plain word")
}

fn read_sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |entry: DirEntry| {
        entry.metadata().ok().filter(|file| file.len() <= MAX_SOURCE_BYTES)?;
        let text = std::fs::read_to_string(entry.path()).ok()?;
        Some((entry.path().strip_prefix(folder).ok()?.to_owned(), text))
    };
    code_files(folder).filter_map(read).collect()
}

/// Returns the folder's path from the root of the repository, as code hosting sites expect, or else
/// from the current folder.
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
