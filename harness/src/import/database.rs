//! Opens a user's SQLite file so that nothing in its folder changes.

use std::error::Error;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

/// The endings of the files that hold changes which the database itself may lack.
const LOGS: [&str; 2] = ["-wal", "-journal"];

pub struct Database {
    pub connection: Connection,
    _copy: Option<TempDir>,
}

impl Database {
    /// `content` is the whole of the file at `path`, which may be a pipe.
    pub fn open(path: &Path, content: impl Read) -> Result<Self, Box<dyn Error>> {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let has = |ending| beside(&path, ending).exists();
        if has("-wal") && has("-shm") {
            // A gateway may be writing, and only SQLite's own locks give a consistent view.
            Self::in_place(&path, "readonly_shm=1")
        } else if path.is_file() && !LOGS.into_iter().any(has) {
            // Even a reader creates a write-ahead log, unless it says that the file cannot change.
            Self::in_place(&path, "immutable=1")
        } else {
            Self::from_copy(&path, content)
        }
    }

    fn in_place(path: &Path, option: &str) -> Result<Self, Box<dyn Error>> {
        let text = path.to_string_lossy();
        let escaped = text.replace('%', "%25").replace('?', "%3F").replace('#', "%23");
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(format!("file:{escaped}?{option}"), flags)?;
        Ok(Self { connection, _copy: None })
    }

    /// SQLite cannot read a pipe, and must write in order to apply a log.
    fn from_copy(path: &Path, mut content: impl Read) -> Result<Self, Box<dyn Error>> {
        let folder =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
        let copy = folder.path().join("store");
        io::copy(&mut content, &mut File::create(&copy)?)?;
        for ending in LOGS.into_iter().filter(|ending| beside(path, ending).exists()) {
            fs::copy(beside(path, ending), beside(&copy, ending))?;
        }
        Ok(Self { connection: Connection::open(copy)?, _copy: Some(folder) })
    }
}

fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
