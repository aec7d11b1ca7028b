//! Tells from an option's name and its file what a plugin does with a path.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// The words of these lists also match with an `s` at the end.
const STORE_WORDS: &str = "db database store storage state data cache log journal memory memories \
    history session transcript archive index backup";
const DOCUMENT_WORDS: &str = "note vault doc document diary knowledge workspace";
const RESOURCE_WORDS: &str = "prompt template instruction model weight tokenizer vocab vocabulary \
    stopword dictionary grammar schema rule policy locale asset resource migration cert certificate \
    ca bin binary lib library script module package extension venv python runtime sdk";
/// A file of this name is a resource. A folder of this name often holds data too.
const SETTINGS_WORDS: &str = "config configuration setting";

const DATABASE_ENDINGS: &str = "db sqlite sqlite3 duckdb lance lancedb";
const RESOURCE_ENDINGS: &str = "onnx gguf safetensors tiktoken wasm pem crt";
const CODE_ENDINGS: &str = "js mjs cjs ts py sh rb jar node so dylib";
/// How a script, a Linux program and the two kinds of macOS program begin.
const PROGRAM_STARTS: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The plugin keeps its data there, and makes the file if there is none.
    Store,
    /// The plugin reads the user's own texts there.
    Documents,
    /// The plugin needs it in order to work, as it does a prompt or a model.
    Resource,
    Settings,
}

impl Role {
    /// Reads the last word of a name that tells: `memoryPrompt` is a prompt, and `promptCache` a
    /// cache.
    pub fn of_name(name: &str) -> Option<Self> {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("the pattern is valid"));
        let lists = [
            (STORE_WORDS, Self::Store),
            (DOCUMENT_WORDS, Self::Documents),
            (RESOURCE_WORDS, Self::Resource),
            (SETTINGS_WORDS, Self::Settings),
        ];
        let role =
            |word: &str| lists.iter().find(|(list, _)| contains_word(list, word)).map(|it| it.1);
        WORD.find_iter(name).filter_map(|word| role(word.as_str())).last()
    }

    /// Returns the role of a path, given that of the option which holds it.
    pub fn of_path(path: &Path, of_option: Option<Self>) -> Option<Self> {
        if is_database(path) {
            return Some(Self::Store);
        }
        let by_ending = has_ending(path, RESOURCE_ENDINGS).then_some(Self::Resource);
        let by_name = || Self::of_name(&path.file_name()?.to_string_lossy());
        match by_ending.or(of_option).or_else(by_name)? {
            Self::Settings if path.is_dir() => None,
            role => Some(role),
        }
    }

    pub fn is_user_data(self) -> bool {
        matches!(self, Self::Store | Self::Documents)
    }
}

fn contains_word(list: &str, word: &str) -> bool {
    let word = word.to_lowercase();
    list.split(' ').any(|it| it == word || word.strip_suffix('s') == Some(it))
}

fn has_ending(path: &Path, endings: &str) -> bool {
    path.extension()
        .is_some_and(|ending| endings.split(' ').any(|it| ending.eq_ignore_ascii_case(it)))
}

/// Returns the first bytes of a regular file.
pub fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
    }
    start
}

pub fn is_database(path: &Path) -> bool {
    let is_journal =
        ["-wal", "-shm", "-journal"].iter().any(|it| path.to_string_lossy().ends_with(it));
    has_ending(path, DATABASE_ENDINGS)
        || is_journal
        || start_of(path).starts_with(b"SQLite format 3")
}

/// Says whether a path must stay in place. A program needs the files beside it, and a socket or a
/// device cannot be copied.
pub fn is_program_or_device(path: &Path) -> bool {
    let Ok(file) = path.metadata() else { return false };
    if !file.is_file() {
        return !file.is_dir();
    }
    // On some file systems every file is executable.
    let is_executable = file.permissions().mode() & 0o111 != 0;
    has_ending(path, CODE_ENDINGS)
        || is_executable && PROGRAM_STARTS.iter().any(|it| start_of(path).starts_with(it))
}
