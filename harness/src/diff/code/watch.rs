//! Probes on the changed code, and what they say about it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{ChangedCode, ChangedTokenId, File, read};
use crate::engine::Probes;

/// The counters of a [`Watch`] that were hit.
pub type Hits = BTreeSet<u32>;

/// A branch near an edit, named by the start of its code, so that both builds agree on the name.
pub type NearbyBranch = Arc<str>;

/// Matches an import that may never be carried out, and captures its file's name.
static LATE_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:import|require)\(\s*["'`]\.[^"'`]*/([^"'`/]+)["'`]"#)
        .expect("the pattern is valid")
});

pub struct Watch {
    pub probes: Arc<Probes>,
    /// The counter of each spot. One that has none runs when its file is loaded.
    counters: Vec<Option<u32>>,
    /// The counters of the edited functions, and of those that use an edited constant.
    pub nearby: BTreeMap<u32, NearbyBranch>,
    /// Whether an edit is outside every function, and so may affect any code.
    has_global_edit: bool,
}

/// What became of the changed code in all the plays so far.
#[derive(Default)]
pub struct ChangeCoverage {
    /// The spots in the files that the plugin's process loads, or could.
    pub watched: Vec<ChangedTokenId>,
    pub unreached: Vec<ChangedTokenId>,
    /// The other changed files. Their code may be unused, or run where no probe sees it.
    pub unwatched_files: Vec<String>,
}

impl Watch {
    pub fn new(code: &ChangedCode, probes: Probes) -> Self {
        let watch = |file: &File| {
            let offsets = code.spots[file.spots.clone()].iter().map(|spot| spot.offset);
            probes.watch(&file.path, &file.text, &Vec::from_iter(offsets), &file.uses)
        };
        let files = Vec::from_iter(code.files.iter().map(watch));
        let nearby = files.iter().flat_map(|it| &it.nearby);
        Self {
            nearby: nearby.map(|(counter, code)| (*counter, code.as_str().into())).collect(),
            has_global_edit: files.iter().any(|it| it.has_global_code),
            counters: files.into_iter().flat_map(|it| it.counters).collect(),
            probes: probes.into(),
        }
    }

    /// Says whether the edits may have made a difference to a play.
    pub fn may_be_affected(&self, hits: &Hits) -> bool {
        self.has_global_edit || hits.iter().any(|it| self.nearby.contains_key(it))
    }

    pub fn counter(&self, spot: ChangedTokenId) -> Option<u32> {
        self.counters[spot]
    }

    pub fn ran(&self, code: &ChangedCode, hits: &Hits) -> Vec<ChangedTokenId> {
        let loaded = self.probes.loaded();
        let files = code.files.iter().filter(|file| loaded.contains(&file.path));
        let has_run =
            |spot: &ChangedTokenId| self.counter(*spot).is_none_or(|it| hits.contains(&it));
        files.flat_map(|file| file.spots.clone()).filter(has_run).collect()
    }

    pub fn reach(&self, code: &ChangedCode, hits: &Hits) -> ChangeCoverage {
        let loaded = self.probes.loaded();
        let late = late_imports(&loaded);
        let is_watched =
            |file: &&File| loaded.contains(&file.path) || late.contains(&stem(&file.path));
        let (files, others): (Vec<_>, Vec<_>) = code.files.iter().partition(is_watched);
        let mut watched = Vec::from_iter(files.iter().flat_map(|file| file.spots.clone()));
        let ran = BTreeSet::from_iter(self.ran(code, hits));

        let sources = BTreeSet::from_iter(watched.iter().map(|it| &*code.spots[*it].source.0));
        let others = others.into_iter().filter(|file| !file.spots.is_empty()).map(|it| &it.path);
        let is_unlisted = |path: &&PathBuf| {
            code.files.iter().all(|file| file.path != **path) && code.has_edits(path)
        };
        let unwatched = others.chain(loaded.iter().filter(is_unlisted));
        let unwatched = unwatched.filter(|path| !sources.contains(path.as_path()));
        // Code that was only moved may cause a change, but is no less tested than it was.
        watched.retain(|spot| ran.contains(spot) || !code.moved().contains(spot));
        ChangeCoverage {
            unreached: watched.iter().copied().filter(|spot| !ran.contains(spot)).collect(),
            unwatched_files: unwatched.map(|it| code.relative(it).display().to_string()).collect(),
            watched,
        }
    }
}

impl ChangedCode {
    fn has_edits(&self, path: &Path) -> bool {
        let (old, new) = self.versions(path);
        let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
        !self.root.as_os_str().is_empty() && !super::hunks::between(path, &old, &new).is_empty()
    }
}

/// Returns the names of the files that the loaded ones import on demand, without their endings.
fn late_imports(loaded: &BTreeSet<PathBuf>) -> BTreeSet<String> {
    let names = |text: String| {
        Vec::from_iter(LATE_IMPORT.captures_iter(&text).map(|found| stem(found[1].as_ref())))
    };
    loaded.iter().filter_map(|path| read(path)).flat_map(names).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}
