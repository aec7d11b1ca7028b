//! Tells code that was only moved, within a file or to another, from code that is new.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::hunks::passages;
use super::{ChangedCode, ChangedTokenId, read};
use crate::check::build::code_files;

/// Fewer statements or lines than this may be equal by chance.
const MIN_PASSAGE: usize = 3;

impl ChangedCode {
    /// Returns the spots that lie in a passage which the old build has at least as often.
    pub(super) fn moved(&self) -> &BTreeSet<ChangedTokenId> {
        self.moved.get_or_init(|| {
            let new = self.files.iter().map(|it| passages(&it.path, &it.text, MIN_PASSAGE));
            let (new, mut growth) = (Vec::from_iter(new), HashMap::<u64, i64>::new());
            new.iter().flatten().for_each(|(hash, _)| *growth.entry(*hash).or_default() += 1);
            self.replaced_passages().for_each(|hash| *growth.entry(hash).or_default() -= 1);

            let mut moved = BTreeSet::new();
            for (file, passages) in self.files.iter().zip(new) {
                moved.extend(file.spots.clone().filter(|spot| {
                    let (spot, offset) = (&self.spots[*spot], self.spots[*spot].offset as usize);
                    let first = passages.partition_point(|(_, bytes)| bytes.end <= offset);
                    let mut around = passages[first..].iter().take_while(|it| it.1.start <= offset);
                    // The token beside a deletion is old, but stands for the deletion.
                    let is_in_edit = self.hunks[spot.hunk].bytes.contains(&offset);
                    is_in_edit && around.any(|(hash, _)| growth[hash] <= 0)
                }));
            }
            moved
        })
    }

    /// Returns the passages of the old build's files that were changed or removed.
    fn replaced_passages(&self) -> impl Iterator<Item = u64> {
        let is_replaced = |old: &Path| {
            let path = self.root.join(old.strip_prefix(&self.old_root).unwrap_or(old));
            !path.exists() || self.files.iter().any(|file| file.path == path)
        };
        code_files(&self.old_root).filter(move |it| is_replaced(it.path())).flat_map(|file| {
            let text = read(file.path()).unwrap_or_default();
            passages(file.path(), &text, MIN_PASSAGE).into_iter().map(|(hash, _)| hash)
        })
    }
}
