//! Writing a file so that a failure leaves the old one whole.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const DRAFT_PREFIX: &str = ".ctxcheck-draft-";

/// Makes the file's folder if need be. A link is followed, and a device or a pipe is just written.
pub fn write(path: &Path, text: &str) -> io::Result<()> {
    write_with(path, |file| file.write_all(text.as_bytes()))
}

/// As [`write()`], with the content that `fill` writes.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let Some((mut draft, path)) = draft(path)? else {
        return fill(&mut fs::OpenOptions::new().append(true).open(path)?);
    };
    fill(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// Finds out whether [`write()`] could start, and leaves the file as it is.
pub fn check_writable(path: &Path) -> io::Result<()> {
    draft(path).map(drop)
}

/// Says whether a path is that of a file which [`write()`] has yet to put in its place.
pub fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT_PREFIX))
}

/// A new file beside the one to replace, and that one's real path.
fn draft(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(fs::Metadata::is_dir) || path.to_string_lossy().ends_with('/') {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    // `/dev/stdout` may lead to a plain file, which its writers hold open.
    if old
        .as_ref()
        .is_some_and(|old| !old.is_file() || path.parent().is_some_and(is_descriptor_folder))
    {
        return Ok(None);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let permissions = old.map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let draft = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .permissions(permissions)
        .tempfile_in(folder)?;
    Ok(Some((draft, path)))
}

fn is_descriptor_folder(folder: &Path) -> bool {
    folder == Path::new("/dev") || folder == Path::new("/dev/fd")
}
