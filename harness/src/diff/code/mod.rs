//! The code that differs between two builds, and whether it ran.

mod copy;
mod hunks;
mod moves;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Serialize;

pub use self::copy::EditedCopy;
pub use self::watch::{ChangeCoverage, Hits, NearbyBranch, Watch};
use crate::check::build::code_files;
use crate::engine::Target;
use crate::engine::probes::origins;

const MAX_CODE_CHARACTERS: usize = 120;
/// A longer line is a bundler's work, and only its changed part is quoted.
const MAX_LINE_BYTES: usize = 1_000;

/// An index into the changed places of a [`ChangedCode`].
pub type ChangedTokenId = usize;

/// It is empty unless both builds are Node plugins.
#[derive(Default)]
pub struct ChangedCode {
    root: PathBuf,
    old_root: PathBuf,
    files: Vec<File>,
    hunks: Vec<Hunk>,
    /// In the order of their files and offsets.
    spots: Vec<ChangedToken>,
    moved: OnceLock<BTreeSet<ChangedTokenId>>,
}

/// A file as Node would load it, which may be a bundle.
struct File {
    path: PathBuf,
    text: String,
    spots: Range<ChangedTokenId>,
    /// Where the variables are used whose declarations were edited, in ascending order.
    uses: Vec<u32>,
}

/// One edit, which can be undone by itself.
pub struct Hunk {
    file: usize,
    bytes: Range<usize>,
    before: String,
}

/// A token that is new, or that stands beside a deletion.
struct ChangedToken {
    hunk: usize,
    offset: u32,
    /// The file that the author edited, and the line in it.
    source: (Arc<Path>, u32),
}

/// A changed line of the new build.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Line {
    /// Relative to the plugin's folder. It is a source file if the build has a source map.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// The start of the line's text.
    pub code: String,
}

impl ChangedCode {
    pub fn between(old: &Target, new: &Target) -> Self {
        let (Some(old_root), Some(root)) = (old.root(), new.root()) else { return Self::default() };
        let mut code = Self { root: root.into(), old_root: old_root.into(), ..Self::default() };
        let entry = new.entry().map(|entry| root.join(entry));
        let paths = code_files(root).map(walkdir::DirEntry::into_path).chain(entry);
        BTreeSet::from_iter(paths).into_iter().for_each(|path| code.add_file(path));
        code
    }

    fn add_file(&mut self, path: PathBuf) {
        let (before, text) = self.versions(&path);
        let (before, text) = (before.unwrap_or_default(), text.unwrap_or_default());
        let edits = hunks::between(&path, &before, &text);
        if edits.is_empty() {
            return;
        }
        let offsets = edits.iter().flat_map(|edit| edit.offsets.iter().copied());
        let mut origins = origins(&path, &text, offsets).into_iter();
        let (own, first): (Arc<Path>, _) = (path.as_path().into(), self.spots.len());
        // A bundler renames variables in sources that nobody edited.
        let mut is_edited = BTreeMap::from([(own.clone(), true)]);
        let mut uses = BTreeSet::new();
        for edit in edits {
            let (hunk, known) = (self.hunks.len(), self.spots.len());
            for (offset, origin) in edit.offsets.into_iter().zip(&mut origins) {
                let source = origin.source.unwrap_or_else(|| (own.clone(), origin.line));
                if *is_edited.entry(source.0.clone()).or_insert_with(|| self.differs(&source.0)) {
                    self.spots.push(ChangedToken { hunk, offset, source });
                }
            }
            if self.spots.len() > known {
                let (file, before) = (self.files.len(), before[edit.old].into());
                self.hunks.push(Hunk { file, bytes: edit.new, before });
                uses.extend(edit.uses);
            }
        }
        let (spots, uses) = (first..self.spots.len(), Vec::from_iter(uses));
        self.files.push(File { path, text, spots, uses });
    }

    /// Returns the old and the new text of a file of the new build, as the loader reads them.
    fn versions(&self, path: &Path) -> (Option<String>, Option<String>) {
        let in_old = path.strip_prefix(&self.root).ok().map(|it| self.old_root.join(it));
        (in_old.as_deref().and_then(read), read(path))
    }

    /// Says whether a file may have been edited. A source that is not shipped may have been.
    fn differs(&self, path: &Path) -> bool {
        let (old, new) = self.versions(path);
        let is_installed = self.relative(path).iter().any(|part| part == "node_modules");
        !is_installed && old.zip(new).is_none_or(|(old, new)| old.lines().ne(new.lines()))
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    pub fn hunks(&self) -> &[Hunk] {
        &self.hunks
    }

    pub fn hunk_of(&self, spot: ChangedTokenId) -> usize {
        self.spots[spot].hunk
    }

    /// Returns a hunk's file, relative to the plugin's folder, and its text without that edit.
    pub fn without(&self, hunk: usize) -> (&Path, String) {
        let Hunk { file, bytes, before } = &self.hunks[hunk];
        let File { path, text, .. } = &self.files[*file];
        (self.relative(path), [&text[..bytes.start], before, &text[bytes.end..]].concat())
    }

    /// Returns the first of the spots on each line, in the order of the files and lines.
    pub fn one_a_line(
        &self,
        spots: impl IntoIterator<Item = ChangedTokenId>,
    ) -> Vec<ChangedTokenId> {
        let mut lines = BTreeMap::new();
        spots.into_iter().for_each(|it| _ = lines.entry(&self.spots[it].source).or_insert(it));
        lines.into_values().collect()
    }

    pub fn line(&self, spot: ChangedTokenId, redact: impl Fn(&str) -> String) -> Line {
        let ChangedToken { hunk, offset, source: (path, line) } = &self.spots[spot];
        let source = read(path).unwrap_or_default();
        let written = source.lines().nth(*line as usize - 1).filter(|it| it.len() < MAX_LINE_BYTES);
        let loaded = &self.files[self.hunks[*hunk].file].text[*offset as usize..];
        let loaded = &loaded[..loaded.floor_char_boundary(MAX_LINE_BYTES)];
        let text = redact(written.or(loaded.lines().next()).unwrap_or_default());
        Line {
            file: self.relative(path).display().to_string(),
            line: *line,
            code: text.trim().chars().take(MAX_CODE_CHARACTERS).collect(),
        }
    }
}

fn read(path: &Path) -> Option<String> {
    let bytes = std::fs::read(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}
