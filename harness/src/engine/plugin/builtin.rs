//! The reference engines, embedded in the binary.

use include_dir::{Dir, include_dir};

use super::manifest::MANIFEST;
use crate::config::did_you_mean;
use crate::contract::LEGACY;
use crate::engine::scratch::TempFolder;

/// Each engine's `lib` is a link to the one shared folder, and is embedded as a copy of it.
static ENGINES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/harness/engines");

fn plugins() -> impl Iterator<Item = &'static Dir<'static>> {
    ENGINES.dirs().filter(|folder| folder.contains(folder.path().join(MANIFEST)))
}

/// Returns a reference engine's files. Their paths start with its name.
fn template(name: &str) -> Option<&'static Dir<'static>> {
    plugins().find(|folder| folder.path().as_os_str() == name)
}

/// Unpacks a reference engine. Returns a temporary folder with a subfolder named after the engine.
pub(super) fn unpack(name: &str) -> Result<TempFolder, String> {
    let Some(files) = template(name) else {
        let names: Vec<_> = plugins().filter_map(|it| it.path().to_str()).chain([LEGACY]).collect();
        let guess = did_you_mean(name, names.iter().copied());
        return Err(format!(
            "no engine {name:?} is built in; there are {}{guess}",
            names.join(", ")
        ));
    };
    let unpack = || {
        let folder = TempFolder::new(false)?;
        std::fs::create_dir(folder.path().join(name))?;
        files.extract(folder.path())?;
        Ok(folder)
    };
    unpack()
        .map_err(|cause: std::io::Error| format!("cannot write to the temporary folder: {cause}"))
}
