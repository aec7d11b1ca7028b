//! The checks that a host makes before it runs any of a plugin's code.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::manifest::{MANIFEST, Manifest, invalid};
use super::release::{Loader, Native};
use super::{Origin, Plugin, entry, options, range, refusal};
use crate::contract::Release;
use crate::trace::Refusal;

const WORLD_WRITABLE: u32 = 0o002;

pub struct Admitted<'a> {
    pub manifest: &'a Manifest,
    /// The real path of the file to run.
    pub entry: PathBuf,
    /// `api.pluginConfig`; null for `undefined`.
    pub options: Value,
    pub dropped: Vec<Refusal>,
}

pub enum Rejection {
    Refused(Refusal),
    /// The user's to put right.
    Setup(String),
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Plugin {
    pub fn admit(&self, release: Release, given: &Value) -> Result<Admitted<'_>, Rejection> {
        let loader = Loader::of(release);
        let manifest = self.manifest.as_ref().map_err(Refusal::clone)?;
        if let Some(why) = manifest.not_json.as_ref().filter(|_| !loader.strict) {
            let problem =
                format!("is not the plain JSON that OpenClaw {} reads: {why}", release.version());
            let help = "save it without comments, trailing commas or a byte-order mark";
            return Err(invalid(problem, help).into());
        }
        if loader.strict {
            self.check_package(&loader)?;
            self.check_range(release)?;
        }
        let entry =
            self.check_entry(if loader.strict { &self.entry } else { &self.declared_entry })?;
        if loader.needs_dependencies && !self.is_packed() {
            self.check_dependencies()?;
        }

        let schema = &manifest.fields["configSchema"];
        let mut options = given.clone();
        if loader.strict {
            options::apply_defaults(schema, &mut options);
        }
        options::validate(schema, given, &options)?;
        if !loader.strict && options.as_object().is_some_and(|set| set.is_empty()) {
            options = Value::Null;
        }

        let is_unbuilt = loader.strict && self.is_packed() && entry::is_typescript(&entry);
        let dropped = is_unbuilt.then(|| {
            refusal(
                "package-unbuilt",
                "the package holds only TypeScript, which the host loads from a linked folder but does not install",
                "build it before packing, and list `dist` in the package's `files`",
            )
        });
        Ok(Admitted { manifest, entry, options, dropped: Vec::from_iter(dropped) })
    }

    fn check_package(&self, loader: &Loader) -> Result<(), Refusal> {
        if self.package_has_mark && loader.native == Native::Always {
            let message = "package.json starts with a byte-order mark";
            return Err(refusal("package-invalid", message, "save it as UTF-8 without the mark"));
        }
        let entries = &self.package["openclaw"]["extensions"];
        let is_path = |entry: &Value| entry.as_str().is_some_and(|path| !path.trim().is_empty());
        if !entries.is_null() && !entries.as_array().is_some_and(|list| list.iter().all(is_path)) {
            let message = "`openclaw.extensions` in package.json is no list of paths";
            return Err(refusal("package-invalid", message, r#"write it as ["./index.js"]"#));
        }
        Ok(())
    }

    fn check_range(&self, release: Release) -> Result<(), Refusal> {
        let (openclaw, version) = (&self.package["openclaw"], release.version());
        let least = openclaw["install"]["minHostVersion"].as_str();
        let ranges = [
            ("compat.pluginApi", openclaw["compat"]["pluginApi"].as_str()),
            ("install.minHostVersion", least),
        ];
        for (setting, range) in ranges {
            let Some(range) = range else { continue };
            let help = match range::holds(range, version) {
                _ if range.contains("||") => "write one range, since the host reads no `||`",
                _ if least == Some(range) && !range::is_floor(range) => {
                    "write it as \">=2026.3.7\""
                }
                None => "write a range such as \">=2026.3.7\"",
                Some(false) => "widen the range, or choose another --host: 2026.3 enforces none",
                Some(true) => continue,
            };
            let message = format!(
                "`openclaw.{setting}` in package.json is \"{range}\", which does not admit OpenClaw {version}"
            );
            return Err(refusal("host-range", message, help));
        }
        Ok(())
    }

    fn check_entry(&self, entry: &Path) -> Result<PathBuf, Refusal> {
        let shown = entry.display();
        let Ok(real) = self.root.join(entry).canonicalize() else {
            let help = "build it, and list it in the package's `files`";
            return Err(refusal(
                "entry-missing",
                format!("the package lacks its entry, {shown}"),
                help,
            ));
        };
        if !real.starts_with(&self.root) || !real.is_file() {
            let message = format!("the entry {shown} is no file within the plugin's folder");
            return Err(refusal(
                "entry-outside",
                message,
                "name a file within the folder, and no link that leads out of it",
            ));
        }
        if matches!(self.origin, Origin::Folder | Origin::File) {
            check_trust(&self.root, "the plugin's folder")?;
            check_trust(&real, &shown.to_string())?;
            check_links(&real, &shown.to_string())?;
            check_links(&self.root.join(MANIFEST), MANIFEST)?;
        }
        Ok(real)
    }

    fn check_dependencies(&self) -> Result<(), Refusal> {
        let is_required = |name: &&String| {
            let lists = ["optionalDependencies", "peerDependencies"];
            !matches!(name.as_str(), "openclaw" | "@openclaw/plugin-sdk")
                && lists.iter().all(|list| self.package[list].get(name).is_none())
        };
        let is_absent = |name: &&String| {
            !self.root.ancestors().any(|folder| folder.join("node_modules").join(name).exists())
        };
        let missing: Vec<_> =
            self.dependencies().filter(is_required).filter(is_absent).cloned().collect();
        if missing.is_empty() {
            return Ok(());
        }
        Err(refusal(
            "dependency-missing",
            format!(
                "package.json lists dependencies that are not installed: {}",
                missing.join(", ")
            ),
            "run `npm install`; what the build bundles belongs in `devDependencies`",
        ))
    }
}

fn check_trust(path: &Path, name: &str) -> Result<(), Refusal> {
    let Ok(file) = path.metadata() else { return Ok(()) };
    if file.mode() & WORLD_WRITABLE != 0 {
        return Err(refusal(
            "world-writable",
            format!("anyone may write to {name}"),
            "run `chmod o-w` on it",
        ));
    }
    if file.uid() != 0 && file.uid() != nix::unistd::getuid().as_raw() {
        let message = format!("{name} belongs to another user");
        return Err(refusal(
            "foreign-owner",
            message,
            "`chown` it to the user who runs the host, or to root",
        ));
    }
    Ok(())
}

fn check_links(path: &Path, name: &str) -> Result<(), Refusal> {
    if path.metadata().is_ok_and(|file| file.nlink() > 1) {
        let help = "replace it with a copy; with pnpm, set `package-import-method=copy`";
        return Err(refusal("hard-link", format!("{name} is a hard link"), help));
    }
    Ok(())
}
