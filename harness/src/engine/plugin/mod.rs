//! A JavaScript or TypeScript plugin on disk, and how a host checks it before running it.

mod admission;
mod archive;
pub(super) mod builtin;
mod copy;
mod defaults;
pub(super) mod dependencies;
mod entry;
mod extras;
mod install;
pub(super) mod installed;
pub mod manifest;
mod options;
pub(crate) mod range;
pub(super) mod readme;
mod rejection;
pub(super) mod release;
mod schema;
pub(super) mod surface;
pub(super) mod transform;
mod versions;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub(super) use self::admission::{Admitted, Attempt};
use self::entry::Entry;
pub(super) use self::entry::is_script;
pub use self::install::Install;
use self::installed::Installed;
use self::manifest::{MANIFEST, Manifest, PACKAGE};
pub(super) use self::rejection::Rejection;
use self::transform::Transforms;
use super::scratch::TempFolder;
use crate::contract::Release;
use crate::trace::Refusal;

const WHAT_IS_A_PLUGIN: &str = "give the folder that holds openclaw.plugin.json, its entry file, \
                                or a packed .tgz; `ctxcheck init` starts a new plugin";

pub(super) struct Plugin {
    root: PathBuf,
    packaging: Packaging,
    /// The manifest, as it would be without its fault.
    manifest: Manifest,
    manifest_fault: Option<Refusal>,
    /// `package.json`, or null.
    package: Value,
    package_has_mark: bool,
    /// The entry files that the host finds.
    entries: Vec<Entry>,
    /// The package's main file, if `openclaw.extensions` is missing and the host does not find it.
    meant_entry: Option<Entry>,
    /// The newest release that has a profile.
    pub newest: Release,
    /// The OpenClaw that resolves from the plugin's folder.
    pub installed: Option<Installed>,
    pub transforms: Transforms,
}

enum Packaging {
    Folder,
    File,
    Packed { _unpacked: TempFolder },
    Builtin { _unpacked: TempFolder },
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
            Self::read(&path, None, Packaging::Folder)
        } else if name.ends_with(".tgz") || name.ends_with(".tar.gz") {
            archive::unpack(&path).and_then(|(unpacked, root)| {
                Self::read(&root, None, Packaging::Packed { _unpacked: unpacked })
            })
        } else if path.ends_with(MANIFEST) || path.ends_with(PACKAGE) {
            Self::read(parent, None, Packaging::Folder)
        } else if entry::is_script(&path) {
            let root = parent.ancestors().find(|folder| folder.join(MANIFEST).exists());
            let root = root.unwrap_or(parent);
            Self::read(root, path.strip_prefix(root).ok(), Packaging::File)
        } else {
            Err(format!("is no plugin; {WHAT_IS_A_PLUGIN}"))
        };
        let plugin = found.map_err(|problem| format!("{shown} {problem}"))?;
        // A host would not find a named file's manifest, and would install a package's dependencies.
        let can_be_asked = match plugin.packaging {
            Packaging::Folder => true,
            Packaging::Packed { .. } => dependencies::check(&plugin.root).is_ok(),
            Packaging::File | Packaging::Builtin { .. } => false,
        };
        Ok(Self { installed: can_be_asked.then(|| Installed::find(&path)).flatten(), ..plugin })
    }

    pub fn builtin(name: &str) -> Result<Self, String> {
        let unpacked = builtin::unpack(name)?;
        let root = unpacked.path().join(name);
        Self::read(&root, None, Packaging::Builtin { _unpacked: unpacked })
    }

    fn read(root: &Path, named: Option<&Path>, packaging: Packaging) -> Result<Self, String> {
        let (package, package_has_mark) = manifest::read_package(root)?;
        if !root.join(MANIFEST).exists() && package["openclaw"]["extensions"].is_null() {
            return Err(format!("is no plugin, as it has no {MANIFEST}; {}", nearby(root)));
        }
        let entries = named.map_or_else(|| entry::find(root, &package), |it| vec![Entry::at(it)]);
        let meant_entry = entry::intended_entry(root, &package)
            .filter(|meant| named.is_none() && entries.iter().all(|it| it.built != meant.built));
        let exists = |path: &PathBuf| root.join(path).exists();
        let has_any = entries.iter().any(|entry| exists(&entry.declared) || exists(&entry.built));
        match entries.first() {
            None if meant_entry.is_none() => return Err(entry::NONE.into()),
            Some(first) if !has_any && !matches!(packaging, Packaging::Packed { .. }) => {
                return Err(entry::unbuilt(&first.built, &package));
            }
            _ => {}
        }
        let folder_name = root.file_name().unwrap_or_default().to_string_lossy();
        let (manifest, manifest_fault) =
            Manifest::read(root, package["name"].as_str().unwrap_or(&folder_name));
        Ok(Self {
            root: root.to_owned(),
            packaging,
            manifest,
            manifest_fault,
            package,
            package_has_mark,
            entries,
            meant_entry,
            newest: Release::newest(),
            installed: None,
            transforms: Transforms::default(),
        })
    }

    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn entry(&self) -> &Path {
        &self.entries.iter().chain(&self.meant_entry).next().expect("a plugin has an entry").built
    }

    pub fn kinds(&self) -> Option<Vec<String>> {
        (!self.manifest.is_guessed).then(|| self.manifest.kinds.clone())
    }

    pub fn manifest_fields(&self) -> &Value {
        &self.manifest.fields
    }

    pub fn package(&self) -> &Value {
        &self.package
    }

    pub fn is_in_place(&self) -> bool {
        matches!(self.packaging, Packaging::Folder | Packaging::File)
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.packaging, Packaging::Packed { .. })
    }

    /// Says whether the package has an entry that it does not tell the host of.
    pub fn has_meant_entry(&self) -> bool {
        self.meant_entry.is_some()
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
