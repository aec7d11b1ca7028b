//! What the plugin's README tells users to configure.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::manifest::read_file;

const MAX_BYTES: u64 = 1 << 20;

/// The slot's setting in JSON, in YAML or in `openclaw config set`.
static SLOT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?:contextEngine["']? ?[:=] ?["']|config set plugins\.slots\.contextEngine ["']?)([\w@/.-]+)"#)
        .expect("the pattern is valid")
});

/// Returns the engine ids that the README puts in the slot.
pub fn slots(root: &Path) -> Vec<String> {
    let files = root.read_dir().into_iter().flatten().flatten();
    let readmes = files.filter(|file| file.file_name().eq_ignore_ascii_case("readme.md"));
    let texts = readmes.filter_map(|file| read_file(&file.path(), MAX_BYTES).ok());
    let named = |bytes: Vec<u8>| -> Vec<String> {
        SLOT.captures_iter(&String::from_utf8_lossy(&bytes)).map(|it| it[1].into()).collect()
    };
    texts.flat_map(named).collect()
}
