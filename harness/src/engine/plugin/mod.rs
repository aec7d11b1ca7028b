//! A JavaScript or TypeScript plugin on disk, and how a host checks it before running it.

mod admission;
mod archive;
pub(super) mod builtin;
mod copy;
mod dependencies;
mod entry;
mod extras;
pub mod manifest;
mod options;
pub(crate) mod range;
pub(super) mod readme;
pub(super) mod release;
mod schema;
pub(super) mod transform;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub(super) use self::admission::{Admitted, Rejection};
use self::entry::Entry;
use self::manifest::{MANIFEST, Manifest, PACKAGE};
use self::transform::Transforms;
use super::scratch::TempFolder;
use crate::contract::Release;
use crate::trace::Refusal;

const WHAT_IS_A_PLUGIN: &str = "give the folder that holds openclaw.plugin.json, its entry file, \
                                or a packed .tgz; `ctxcheck init` starts a new plugin";

pub(super) struct Plugin {
    root: PathBuf,
    origin: Origin,
    id: String,
    manifest: Result<Manifest, Refusal>,
    /// `package.json`, or null.
    package: Value,
    package_has_mark: bool,
    /// The entry files. There is at least one.
    entries: Vec<Entry>,
    pub transforms: Transforms,
}

enum Origin {
    Folder,
    File,
    Packed { _unpacked: TempFolder },
    Builtin { _unpacked: TempFolder },
}

fn refusal(cause: &str, message: impl Into<String>, help: impl Into<String>) -> Refusal {
    Refusal { cause: cause.into(), message: message.into(), help: help.into() }
}

impl Plugin {
    /// Finds the plugin at a path, even one that a host would refuse. If the path is not a plugin,
    /// the error says what to do.
    pub fn find(given: &Path) -> Result<Self, String> {
        let shown = given.display();
        let path = given.canonicalize();
        let path =
            path.map_err(|cause| format!("cannot open {shown}: {cause}; {WHAT_IS_A_PLUGIN}"))?;
        let name = given.to_string_lossy().to_lowercase();
        let parent = path.parent().unwrap_or(&path);
        let found = if path.is_dir() {
            Self::read(&path, None, Origin::Folder)
        } else if name.ends_with(".tgz") || name.ends_with(".tar.gz") {
            archive::unpack(&path).and_then(|(unpacked, root)| {
                Self::read(&root, None, Origin::Packed { _unpacked: unpacked })
            })
        } else if path.ends_with(MANIFEST) || path.ends_with(PACKAGE) {
            Self::read(parent, None, Origin::Folder)
        } else if entry::is_script(&path) {
            let root = parent.ancestors().find(|folder| folder.join(MANIFEST).exists());
            let root = root.unwrap_or(parent);
            Self::read(root, path.strip_prefix(root).ok(), Origin::File)
        } else {
            Err(format!("is no plugin; {WHAT_IS_A_PLUGIN}"))
        };
        found.map_err(|problem| format!("{shown} {problem}"))
    }

    pub fn builtin(name: &str) -> Result<Self, String> {
        let unpacked = builtin::unpack(name)?;
        let root = unpacked.path().join(name);
        Self::read(&root, None, Origin::Builtin { _unpacked: unpacked })
    }

    fn read(root: &Path, named: Option<&Path>, origin: Origin) -> Result<Self, String> {
        let (package, package_has_mark) = manifest::read_package(root)?;
        if !root.join(MANIFEST).exists() && package["openclaw"]["extensions"].is_null() {
            return Err(format!("is no plugin, as it has no {MANIFEST}; {}", nearby(root)));
        }
        let entries = match named {
            Some(named) => vec![Entry::at(named)],
            None => entry::find(root, &package)?,
        };
        let exists = |path: &PathBuf| root.join(path).exists();
        let has_any = entries.iter().any(|entry| exists(&entry.declared) || exists(&entry.built));
        if !has_any && !matches!(origin, Origin::Packed { .. }) {
            return Err(entry::unbuilt(&entries[0].built, &package));
        }
        let manifest = Manifest::read(root);
        let folder_name = root.file_name().unwrap_or_default().to_string_lossy();
        let id = match &manifest {
            Ok(manifest) => manifest.id.clone(),
            Err(_) => package["name"].as_str().unwrap_or(&folder_name).to_owned(),
        };
        let (root, transforms) = (root.to_owned(), Transforms::default());
        Ok(Self { root, origin, id, manifest, package, package_has_mark, entries, transforms })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn entry(&self) -> &Path {
        &self.entries[0].built
    }

    pub fn kinds(&self) -> Option<Vec<String>> {
        self.manifest.as_ref().ok().map(|manifest| manifest.kinds.clone())
    }

    /// Returns the manifest as JSON, if it can be read.
    pub fn manifest_fields(&self) -> Option<&Value> {
        self.manifest.as_ref().ok().map(|manifest| &manifest.fields)
    }

    pub fn is_in_place(&self) -> bool {
        matches!(self.origin, Origin::Folder | Origin::File)
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.origin, Origin::Packed { .. })
    }

    /// Returns the ranges of host versions that the package declares.
    fn ranges(&self) -> impl Iterator<Item = &str> {
        let openclaw = &self.package["openclaw"];
        let ranges = [
            &openclaw["compat"]["pluginApi"],
            &self.package["peerDependencies"]["openclaw"],
            &openclaw["install"]["minHostVersion"],
        ];
        // A bare version is ignored, since it may only be the one that the author tried.
        ranges.into_iter().filter_map(Value::as_str).filter(|it| it.contains(['<', '>', '^', '~']))
    }

    pub fn declares_range(&self) -> bool {
        self.ranges().next().is_some()
    }

    /// Returns the first of a release's versions that satisfies every declared range.
    pub fn version_on(&self, release: Release) -> Option<String> {
        let holds = |range: &str, version: &str| {
            range::holds_plugin_api(range, version, true)
                .filter(|_| range == self.package["openclaw"]["compat"]["pluginApi"])
                .or_else(|| range::holds(range, version))
        };
        let is_admitted = |it: &&str| self.ranges().all(|range| holds(range, it) != Some(false));
        release.versions().find(is_admitted).map(String::from)
    }

    /// Says whether `name` is a declared dependency of the package, or a file of one.
    pub fn depends_on(&self, name: &str) -> bool {
        dependencies::declared(&self.package).any(|it| Path::new(name).starts_with(it))
    }
}

/// Returns advice for a folder that is not a plugin. It names a plugin in a subfolder if there is
/// one, as in a monorepo.
fn nearby(folder: &Path) -> String {
    let entries = walkdir::WalkDir::new(folder).max_depth(3).sort_by_file_name().into_iter();
    let entries =
        entries.filter_entry(|it| it.file_name() != "node_modules" && it.file_name() != ".git");
    let manifest = entries.take(5_000).flatten().find(|entry| entry.file_name() == MANIFEST);
    let below =
        manifest.as_ref().and_then(|found| found.path().parent()?.strip_prefix(folder).ok());
    below.map_or(WHAT_IS_A_PLUGIN.into(), |below| format!("give its folder {}", below.display()))
}
