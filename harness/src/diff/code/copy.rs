//! A temporary copy of a plugin in which one file has another text.

use std::path::Path;
use std::{fs, io};

use crate::engine::{Scratch, Target};

pub struct EditedCopy {
    pub target: Target,
    _folder: Scratch,
}

impl EditedCopy {
    /// `file` is relative to the plugin's folder.
    pub fn new(plugin: &Target, file: &Path, text: &str) -> io::Result<Self> {
        let folder = Scratch::new(false)?;
        let root = plugin.copy_into(&folder).ok_or(io::ErrorKind::Unsupported)??;
        // A large folder is linked and not copied, and the link leads to the user's own file.
        let path = root.join(file).canonicalize()?;
        if !path.starts_with(folder.path()) {
            return Err(io::Error::other("its folder is too large to copy"));
        }
        fs::remove_file(&path)?;
        fs::write(&path, text)?;
        let target = Target::find(&root.to_string_lossy()).map_err(io::Error::other)?;
        Ok(Self { target, _folder: folder })
    }
}
