//! Unpacks what `npm pack` made.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use flate2::read::GzDecoder;

use super::dependencies;
use super::manifest::read_package;
use crate::engine::scratch::TempFolder;

const MAX_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 50_000;
/// The reader holds an entry's name and attributes in memory.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Unpacks an archive. Returns the temporary folder, and the package's root within it.
pub fn unpack(archive: &Path) -> Result<(TempFolder, PathBuf), String> {
    let unpack = || {
        let folder = TempFolder::new(false)?;
        let files = folder.path().join("files");
        fs::create_dir(&files)?;
        check_headers(archive)?;
        extract(archive, &files)?;
        let tops =
            fs::read_dir(&files)?.map(|top| Ok(top?.path())).collect::<io::Result<Vec<_>>>()?;
        let root = match &tops[..] {
            [only] if only.is_dir() => only.clone(),
            _ => files,
        };
        link_dependencies(archive, &root, &folder.path().join("node_modules"))?;
        Ok((folder, root))
    };
    unpack().map_err(|cause: io::Error| {
        format!("cannot be unpacked: {cause}; give a .tgz that `npm pack` made")
    })
}

/// Links the declared dependencies that are installed beside the archive. A host would install
/// them.
fn link_dependencies(archive: &Path, root: &Path, modules: &Path) -> io::Result<()> {
    let (package, _) = read_package(root).unwrap_or_default();
    for name in dependencies::declared(&package).filter(|name| is_within(Path::new(name))) {
        let link = modules.join(name);
        if let Some(installed) = dependencies::locate(name, archive).filter(|_| !link.exists()) {
            fs::create_dir_all(link.parent().unwrap_or(modules))?;
            std::os::unix::fs::symlink(installed, link)?;
        }
    }
    Ok(())
}

fn is_within(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn open(archive: &Path) -> io::Result<tar::Archive<impl Read>> {
    Ok(tar::Archive::new(GzDecoder::new(File::open(archive)?).take(2 * MAX_BYTES)))
}

/// Refuses an archive past the limits before anything is written.
fn check_headers(archive: &Path) -> io::Result<()> {
    let mut bytes = 0_u64;
    for (count, entry) in open(archive)?.entries()?.raw(true).enumerate() {
        let entry = entry?;
        let is_header = !entry.header().entry_type().is_file();
        bytes = bytes.saturating_add(entry.size());
        if bytes > MAX_BYTES
            || count >= MAX_ENTRIES
            || (is_header && entry.size() > MAX_HEADER_BYTES)
        {
            let limit = format!("{} MiB and {MAX_ENTRIES} entries", MAX_BYTES >> 20);
            return Err(io::Error::other(format!("it is over the limit of {limit}")));
        }
    }
    Ok(())
}

/// Extracts regular files and leaves out links, as npm does.
fn extract(archive: &Path, into: &Path) -> io::Result<()> {
    for entry in open(archive)?.entries()? {
        let mut entry = entry?;
        let name = entry.path()?.into_owned();
        if !is_within(&name) {
            return Err(io::Error::other(format!("its entry {name:?} leads out of the package")));
        }
        if entry.header().entry_type().is_file() {
            entry.set_mask(0o022);
            entry.unpack_in(into)?;
        }
    }
    Ok(())
}
