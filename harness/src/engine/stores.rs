//! Redirects the paths in a user's real options to the scratch folder.
//!
//! An `openclaw.json` names the user's own database. The plugin must neither change that nor show
//! its contents in a report, and must still be able to read its prompts and run its programs.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Scratch;
use super::mirror::{Mirror, is_small};
use crate::config::Config;

const DATABASE_ENDINGS: [&str; 6] = ["db", "sqlite", "sqlite3", "duckdb", "lance", "lancedb"];
const STORE_WORDS: [&str; 10] =
    ["db", "database", "store", "storage", "state", "data", "cache", "log", "logs", "journal"];
const CODE_ENDINGS: [&str; 10] = ["js", "mjs", "cjs", "ts", "py", "sh", "rb", "jar", "node", "so"];

/// An absolute path or one in the home folder, alone or in a URL.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^((?:file|sqlite3?):(?://)?)?(~?/[^?\n]+)(\?.*)?$").expect("the pattern is valid")
});
/// Returns the plugin's options: those of `openclaw.json` with their stores redirected, overridden
/// by those of `ctxcheck.toml`, which are not redirected.
pub fn options(config: &Config, plugin_id: &str, scratch: &Scratch) -> io::Result<Value> {
    let mut options = config.openclaw.as_ref().map(|it| it.options(plugin_id)).unwrap_or_default();
    options.retain(|key, _| !config.options.contains_key(key));
    let redirector =
        Redirector { mirror: scratch.store_mirror(), writable: config.writable_paths().collect() };
    options.iter_mut().try_for_each(|(key, value)| redirector.visit(is_store_key(key), value))?;
    options.extend(config.options.clone());
    Ok(options.into())
}

struct Redirector {
    mirror: Mirror,
    /// The user has allowed writes here.
    writable: Vec<PathBuf>,
}

impl Redirector {
    fn visit(&self, is_store: bool, value: &mut Value) -> io::Result<()> {
        match value {
            Value::Object(fields) => fields
                .iter_mut()
                .try_for_each(|(key, field)| self.visit(is_store || is_store_key(key), field)),
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.visit(is_store, item)),
            Value::String(text) => {
                let Some(parts) = PATH.captures(text) else { return Ok(()) };
                let part = |index| parts.get(index).map_or("", |part| part.as_str());
                if let Some(path) = self.redirect(is_store, &absolute(part(2)))? {
                    *text = format!("{}{}{}", part(1), path.display(), part(3));
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Returns the path that the plugin gets instead of this one, or `None` if it is not a file
    /// path.
    fn redirect(&self, is_store: bool, path: &Path) -> io::Result<Option<PathBuf>> {
        let is_store = is_store || is_database(path);
        let top: PathBuf = path.components().take(2).collect();
        // Text such as `/v1/search` only looks like a file path.
        if !is_store && !top.exists() {
            return Ok(None);
        }
        let is_allowed = self.writable.iter().any(|allowed| path.starts_with(allowed));
        if is_allowed || is_program_or_device(path) || !is_store && !is_small(path) {
            return Ok(Some(path.into()));
        }
        let copy = self.mirror.path_of(path);
        if !copy.exists() {
            fs::create_dir_all(if path.is_dir() { &copy } else { copy.parent().unwrap_or(&copy) })?;
            if !is_store && path.exists() {
                self.mirror.copy(path, |file| file.is_dir() || !is_database(file))?;
            }
        }
        Ok(Some(copy))
    }
}

/// Resolves `~` and `..` in a path, so that its copy stays within the mirror.
fn absolute(path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").zip(std::env::home_dir());
    let path = in_home.map_or_else(|| path.into(), |(rest, home)| home.join(rest));
    path.components().fold(PathBuf::new(), |mut whole, part| {
        match part {
            Component::ParentDir => drop(whole.pop()),
            part => whole.push(part),
        }
        whole
    })
}

/// Says whether a word in an option's name suggests that the plugin writes to that path.
fn is_store_key(key: &str) -> bool {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("the pattern is valid"));
    WORD.find_iter(key).any(|word| STORE_WORDS.contains(&&*word.as_str().to_lowercase()))
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|it| ending.eq_ignore_ascii_case(it)))
}

fn is_database(path: &Path) -> bool {
    let mut start = [0; 15];
    let read = |start: &mut [u8]| fs::File::open(path)?.read_exact(start);
    let is_journal =
        ["-wal", "-shm", "-journal"].iter().any(|it| path.to_string_lossy().ends_with(it));
    has_ending(path, &DATABASE_ENDINGS)
        || is_journal
        || path.is_file() && read(&mut start).is_ok() && start == *b"SQLite format 3"
}

/// Says whether a path must stay in place. A program needs the files beside it, and a socket or a
/// device cannot be copied.
fn is_program_or_device(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| {
        let is_program = file.permissions().mode() & 0o111 != 0 || has_ending(path, &CODE_ENDINGS);
        if file.is_file() { is_program && !is_database(path) } else { !file.is_dir() }
    })
}
