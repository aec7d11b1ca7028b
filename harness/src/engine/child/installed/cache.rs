//! The answers of an installed OpenClaw, kept in `node_modules/.cache` beside it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::atomic;
use crate::config::Config;
use crate::engine::child::node;
use crate::engine::plugin::Install;
use crate::engine::plugin::manifest::{MANIFEST, PACKAGE};
use crate::engine::plugin::{Plugin, dependencies, is_script};

/// One question. Its file holds the last answer, with the digest of all that the answer depends on.
pub struct Entry {
    file: PathBuf,
    digest: String,
}

impl Entry {
    pub fn of_surface(folder: &Path, install: &Install) -> Self {
        Self::new(folder, "surface", &install.version, digest_of(install))
    }

    pub fn of_loading(folder: &Path, install: &Install, plugin: &Plugin, config: &Config) -> Self {
        let openclaw = config.openclaw.as_ref().map(|file| &file.plugins);
        let settings = json!([config.options, config.env, config.engine, openclaw]);
        let mut digest = digest_of(install).chain_update(settings.to_string());
        digest.update(format!("{:?}", node::find().ok().map(|it| &it.path)));
        let mut add = |name: &Path, file: &Path| {
            let (mode, bytes) = (file.metadata().map(|it| it.permissions()), fs::read(file));
            let bytes = bytes.unwrap_or_default();
            digest.update(format!("{name:?} {:?} {}", mode.ok(), bytes.len()));
            digest.update(bytes);
        };
        for file in loadable_files(plugin.root()) {
            add(file.strip_prefix(plugin.root()).unwrap_or(&file), &file);
        }
        for name in dependencies::declared(plugin.package()) {
            let folder = dependencies::locate(name, plugin.root());
            folder.inspect(|folder| add(Path::new(name), &folder.join(PACKAGE)));
        }
        Self::new(folder, "loading", &format!("{} {}", install.version, plugin.id()), digest)
    }

    fn new(folder: &Path, kind: &str, subject: &str, digest: Sha256) -> Self {
        let name = format!("{kind}-{}.json", hex::encode(&Sha256::digest(subject)[..6]));
        Self { file: folder.join(name), digest: hex::encode(digest.finalize()) }
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let (digest, answer): (String, T) =
            serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        (digest == self.digest).then_some(answer)
    }

    /// Keeps the answer. Where the folder cannot be written to, each run asks again.
    pub fn write(&self, answer: &impl Serialize) {
        _ = atomic::write(&self.file, &json!([self.digest, answer]).to_string());
    }
}

fn digest_of(install: &Install) -> Sha256 {
    let package = fs::read(install.root.join(PACKAGE)).unwrap_or_default();
    Sha256::new().chain_update(env!("CARGO_PKG_VERSION")).chain_update(package)
}

/// Lists the plugin's own scripts and the files that describe it. Others, such as reports, change
/// from run to run.
fn loadable_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !["node_modules", ".git"].iter().any(|it| entry.file_name() == *it)
    });
    let describes =
        |path: &Path| [MANIFEST, PACKAGE, "tsconfig.json"].iter().any(|it| path.ends_with(it));
    let paths = entries.flatten().map(walkdir::DirEntry::into_path);
    paths.filter(move |path| (is_script(path) || describes(path)) && path.is_file())
}
