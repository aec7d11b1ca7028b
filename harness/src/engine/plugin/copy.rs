//! The copy of a plugin's folder that one start of it runs from.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::Plugin;
use crate::engine::Scratch;
use crate::engine::mirror::is_small;

/// These are never the plugin's own, and may be large.
const NEVER_COPIED: [&str; 3] = [".git", ".ctxcheck", "ctxcheck-snapshots"];
/// If a folder above the plugin has more entries, only those that module resolution reads are
/// linked.
const MAX_NEIGHBOURS: usize = 64;

impl Plugin {
    /// Copies the plugin and returns the root of the copy. A host that captures its plugins gets a
    /// fresh copy at each start, without the files around the plugin. Any other host reuses the
    /// first copy, as it would reuse the folder itself.
    pub fn copy_into(&self, scratch: &Scratch, captures: bool) -> io::Result<PathBuf> {
        let mirror = scratch.plugin_mirror();
        let copy = mirror.path_of(&self.root);
        if copy.exists() && !captures {
            return Ok(copy);
        } else if copy.exists() {
            fs::remove_dir_all(&copy)?;
        } else {
            fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
            self.neighbours(captures).try_for_each(|neighbour| mirror.link(&neighbour))?;
        }
        fs::create_dir_all(&copy)?;
        for entry in fs::read_dir(&self.root)? {
            let entry = entry?;
            let (name, path) = (entry.file_name(), entry.path());
            let holds_entry = self
                .entries
                .iter()
                .chain(&self.meant_entry)
                .flat_map(|entry| [&entry.declared, &entry.built])
                .any(|entry| self.root.join(entry).starts_with(&path));
            // The scratch folder may be in the plugin's, through TMPDIR.
            let is_foreign =
                NEVER_COPIED.iter().any(|it| name == *it) || scratch.path().starts_with(&path);
            if !is_foreign && !path.is_symlink() && (holds_entry || is_small(&path)) {
                mirror.copy(&path, |_| true)?;
            } else {
                mirror.link(&path)?;
            }
        }
        Ok(copy)
    }

    /// Lists what is beside the plugin's folder and its ancestors. The plugin may import or read
    /// it.
    fn neighbours(&self, only_packages: bool) -> impl Iterator<Item = PathBuf> {
        let within = move |folder: &Path| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let all: Vec<_> = entries.take(MAX_NEIGHBOURS + 1).map(|entry| entry.path()).collect();
            if all.len() <= MAX_NEIGHBOURS && !only_packages {
                return all;
            }
            let needed = ["node_modules", "package.json"].map(|name| folder.join(name));
            needed.into_iter().filter(|path| path.exists()).collect()
        };
        self.root.ancestors().skip(1).flat_map(within).filter(|path| !self.root.starts_with(path))
    }
}
