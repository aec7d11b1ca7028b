//! Distinguishes a plugin's source files from its build output.

use std::path::Path;
use std::time::Duration;

use walkdir::{DirEntry, WalkDir};

const SOURCE_ENDINGS: [&str; 6] = ["js", "mjs", "cjs", "ts", "mts", "cts"];
const BUILD_FOLDERS: [&str; 3] = ["dist", "build", "out"];
const OTHER_FOLDERS: [&str; 8] =
    ["node_modules", "target", "test", "tests", "__tests__", "examples", "coverage", "scripts"];
const OTHER_FILES: [&str; 4] = [".d.", ".test.", ".spec.", ".config."];
const MAX_DEPTH: usize = 6;
const MAX_FILES: usize = 2_000;
/// The tolerance for file times. A checkout writes sources and a committed build in any order.
const CHECKOUT_TIME: Duration = Duration::from_secs(1);

/// Says whether a path, relative to the plugin's folder, is in a build output folder.
pub fn is_built(path: &Path) -> bool {
    BUILD_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// Returns the plugin's JavaScript and TypeScript files, without its tests and dependencies.
pub fn code_files(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let is_authors = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_other = name.starts_with('.')
            || OTHER_FOLDERS.contains(&&*name)
            || OTHER_FILES.iter().any(|part| name.contains(part));
        entry.depth() == 0 || !is_other
    };
    let is_code = |entry: &DirEntry| {
        entry.file_type().is_file()
            && entry
                .path()
                .extension()
                .is_some_and(|it| SOURCE_ENDINGS.iter().any(|end| it == *end))
    };
    let walk = WalkDir::new(folder).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    walk.filter_entry(is_authors).flatten().filter(is_code).take(MAX_FILES)
}

/// Returns a warning if the entry file is build output and a source file is newer than all of it.
pub(super) fn stale_build((folder, entry): (&Path, &Path)) -> Option<String> {
    let is_output = |path: &Path| {
        is_built(path)
            || path.extension().is_some_and(|it| it == "js")
                && folder.join(path).with_extension("ts").exists()
    };
    if !is_output(entry) {
        return None;
    }
    let dated = code_files(folder).filter_map(|file| {
        Some((
            file.metadata().ok()?.modified().ok()?,
            file.path().strip_prefix(folder).ok()?.to_owned(),
        ))
    });
    let (outputs, sources): (Vec<_>, Vec<_>) = dated.partition(|(_, path)| is_output(path));
    let ((built_at, _), (changed_at, source)) = (outputs.iter().max()?, sources.iter().max()?);
    (*changed_at > *built_at + CHECKOUT_TIME).then(|| {
        let (entry, source) = (entry.display(), source.display());
        format!("the build {entry} is older than {source}: build the plugin again, or this run checks old code")
    })
}
