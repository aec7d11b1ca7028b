//! The checks that a host makes before it runs any of a plugin's code.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::manifest::{MANIFEST, Manifest, invalid};
use super::release::Loader;
use super::{Entry, Plugin, Rejection, defaults, dependencies, entry, extras, options, range};
use crate::contract::Release;
use crate::trace::Refusal;

const WORLD_WRITABLE: u32 = 0o002;

pub struct Admitted<'a> {
    pub manifest: &'a Manifest,
    /// The id and the real path of each file to run. There is at least one.
    pub entries: Vec<(String, PathBuf)>,
    /// Whether the schema has defaults, for which the host makes a copy of the options.
    pub has_defaults: bool,
    /// `api.pluginConfig`; null for `undefined`.
    pub options: Value,
    pub dropped: Vec<Refusal>,
}

/// How a plugin is loaded. The others are tried if the first gives no engine.
#[derive(Clone, Copy, PartialEq)]
pub enum Attempt {
    AsHost,
    /// With the entry that `openclaw.extensions` should name.
    MeantEntry,
    /// With the most lenient rules, since the installed host loads what the model refuses.
    Lenient,
}

impl Plugin {
    /// Checks the plugin as the host does. Each fault that leaves code to run is added to `mended`.
    pub fn admit(
        &self,
        release: Release,
        given: &Value,
        attempt: Attempt,
        mended: &mut Vec<Refusal>,
    ) -> Result<Admitted<'_>, Rejection> {
        let (loader, manifest) = (Loader::of(release), &self.manifest);
        mended.extend(self.manifest_fault.clone());
        if let Some(why) = manifest.not_json.as_ref().filter(|_| !loader.strict) {
            let problem =
                format!("is not the plain JSON that OpenClaw {} reads: {why}", release.version());
            let help = "save it without comments, trailing commas or a byte-order mark";
            mended.push(invalid(problem, help));
        }
        mended.extend(extras::check(&manifest.fields, loader).err());
        if loader.strict {
            mended.extend(self.check_package(loader).err());
            mended.extend(self.check_range(release, loader).err());
        }
        let is_meant = attempt == Attempt::MeantEntry || self.entries.is_empty();
        let entries = match self.meant_entry.as_ref().filter(|_| is_meant) {
            Some(meant) => {
                mended.push(entry::not_named(&meant.built, "load"));
                self.choose_entries(std::slice::from_ref(meant), loader, mended)?
            }
            None => self.choose_entries(&self.entries, loader, mended)?,
        };
        if loader.captures && !self.is_packed() {
            mended.extend(dependencies::check(&self.root).err());
        }

        let schema = &manifest.fields["configSchema"];
        let mut options = given.clone();
        if loader.strict {
            defaults::apply(schema, &mut options);
        }
        match options::validate(schema, given, &options, !loader.strict) {
            Err(Rejection::Refused(fault)) => mended.push(fault),
            Err(setup) if attempt != Attempt::Lenient => return Err(setup),
            _ => {}
        }
        if !loader.strict && options.as_object().is_some_and(|set| set.is_empty()) {
            options = Value::Null;
        }

        let dropped = Vec::from_iter(self.check_installable(&entries, loader).err());
        let has_defaults = schema.to_string().contains(r#""default":"#);
        Ok(Admitted { manifest, entries, has_defaults, options, dropped })
    }

    /// Checks what the host needs to install a package, and not to load it from a linked folder.
    fn check_installable(
        &self,
        entries: &[(String, PathBuf)],
        loader: &Loader,
    ) -> Result<(), Refusal> {
        if !loader.strict || !self.is_packed() {
            return Ok(());
        }
        if entries.iter().any(|(_, path)| entry::is_typescript(path)) {
            return Err(Refusal::new(
                "package-unbuilt",
                "the package holds only TypeScript, which the host loads from a linked folder but does not install",
                "build it before packing, and list `dist` in the package's `files`",
            ));
        }
        match self.entries.first().filter(|_| self.package["openclaw"]["extensions"].is_null()) {
            Some(entry) if self.meant_entry.is_none() => {
                Err(entry::not_named(&entry.built, "install"))
            }
            _ => Ok(()),
        }
    }

    /// Returns the entries to load. An unusable entry is skipped, unless no usable one is left.
    fn choose_entries(
        &self,
        entries: &[Entry],
        loader: &Loader,
        mended: &mut Vec<Refusal>,
    ) -> Result<Vec<(String, PathBuf)>, Refusal> {
        let paths: Vec<_> =
            entries.iter().map(|it| if loader.strict { &it.built } else { &it.declared }).collect();
        let real = paths.iter().filter_map(|path| self.find_entry(path).ok());
        let usable: Vec<_> = real.filter(|real| self.check_trust(real).is_ok()).collect();
        if usable.is_empty() || entries.len() == 1 || !loader.loads_every_entry {
            let first = usable.first().cloned().map_or_else(|| self.find_entry(paths[0]), Ok)?;
            mended.extend(self.check_trust(&first).err());
            return Ok(vec![(self.id().into(), first)]);
        }
        let id_of = |path: &Path| {
            format!("{}/{}", self.id(), path.file_stem().unwrap_or_default().display())
        };
        let is_unique =
            |path: &&PathBuf| usable.iter().filter(|it| id_of(it) == id_of(path)).count() == 1;
        let entries: Vec<_> =
            usable.iter().filter(is_unique).map(|it| (id_of(it), it.clone())).collect();
        if entries.is_empty() {
            let message = format!("several entries get the id \"{}\"", id_of(&usable[0]));
            return Err(Refusal::new(
                "package-invalid",
                message,
                "give each entry file its own name",
            ));
        }
        Ok(entries)
    }

    fn check_package(&self, loader: &Loader) -> Result<(), Refusal> {
        if self.package_has_mark && loader.captures {
            let message = "package.json starts with a byte-order mark";
            return Err(Refusal::new(
                "package-invalid",
                message,
                "save it as UTF-8 without the mark",
            ));
        }
        let openclaw = &self.package["openclaw"];
        let (entries, built) = (&openclaw["extensions"], &openclaw["runtimeExtensions"]);
        let is_path = |entry: &Value| entry.as_str().is_some_and(|path| !path.trim().is_empty());
        let count =
            |list: &Value| list.as_array().filter(|it| it.iter().all(is_path)).map(Vec::len);
        let (problem, help) = if !openclaw.is_null() && !openclaw.is_object() {
            (
                "`openclaw` in package.json is no object",
                r#"write it as {"extensions": ["./index.js"]}"#,
            )
        } else if !entries.is_null() && matches!(count(entries), None | Some(0)) {
            (
                "`openclaw.extensions` in package.json is no list of paths",
                r#"write it as ["./index.js"]"#,
            )
        } else if entries.is_array()
            && built.is_array()
            && ![Some(0), count(entries)].contains(&count(built))
        {
            (
                "`openclaw.runtimeExtensions` in package.json does not match `openclaw.extensions`",
                "list one built file for each entry",
            )
        } else {
            return Ok(());
        };
        Err(Refusal::new("package-invalid", problem, help))
    }

    fn check_range(&self, release: Release, loader: &Loader) -> Result<(), Refusal> {
        let version = self.played_version(release);
        let openclaw = &self.package["openclaw"];
        let judge = |setting: &str,
                     given: Option<&Value>,
                     holds: &dyn Fn(&str) -> Option<bool>,
                     form: &str| {
            let Some(given) = given else { return Ok(()) };
            let (problem, help) = match given.as_str().and_then(holds) {
                Some(true) => return Ok(()),
                Some(false) => (
                    format!("does not admit OpenClaw {version}"),
                    "widen the range, or choose another --host: 2026.3 enforces none",
                ),
                None => ("the host cannot read".into(), form),
            };
            let message =
                format!("`openclaw.{setting}` in package.json is {given}, which {problem}");
            Err(Refusal::new("host-range", message, help))
        };
        let compat = openclaw.get("compat").filter(|it| !it.is_null() && !it.is_object());
        judge("compat", compat, &|_| None, r#"write it as {"pluginApi": ">=2026.3.7"}"#)?;
        judge(
            "compat.pluginApi",
            openclaw["compat"].get("pluginApi"),
            &|range| range::satisfies_plugin_api(range, &version, loader.reads_loose_versions),
            "write comparisons such as \">=2026.3.7 <2027.1.0\", with no space after an operator \
             and no `||` or `-` between them",
        )?;
        judge(
            "install.minHostVersion",
            openclaw["install"].get("minHostVersion"),
            &|range| range::satisfies(range, &version).filter(|_| range::is_floor(range)),
            "write it as \">=2026.3.7\"",
        )
    }

    /// Returns an entry's real path.
    fn find_entry(&self, entry: &Path) -> Result<PathBuf, Refusal> {
        let shown = entry.display();
        let Ok(real) = self.root.join(entry).canonicalize() else {
            let help = "build it, and list it in the package's `files`";
            return Err(Refusal::new(
                "entry-missing",
                format!("the package lacks its entry, {shown}"),
                help,
            ));
        };
        if !real.starts_with(&self.root) || !real.is_file() {
            let message = format!("the entry {shown} is no file within the plugin's folder");
            return Err(Refusal::new(
                "entry-outside",
                message,
                "name a file within the folder, and no link that leads out of it",
            ));
        }
        Ok(real)
    }

    fn check_trust(&self, entry: &Path) -> Result<(), Refusal> {
        if self.is_in_place() {
            let shown = entry.strip_prefix(&self.root).unwrap_or(entry).to_string_lossy();
            check_owner(&self.root, "the plugin's folder")?;
            check_owner(entry, &shown)?;
            check_links(entry, &shown)?;
            check_links(&self.root.join(MANIFEST), MANIFEST)?;
        }
        Ok(())
    }
}

fn check_owner(path: &Path, name: &str) -> Result<(), Refusal> {
    let Ok(file) = path.metadata() else { return Ok(()) };
    if file.mode() & WORLD_WRITABLE != 0 {
        return Err(Refusal::new(
            "world-writable",
            format!("anyone may write to {name}"),
            "run `chmod o-w` on it",
        ));
    }
    if file.uid() != 0 && file.uid() != nix::unistd::getuid().as_raw() {
        let message = format!("{name} belongs to another user");
        return Err(Refusal::new(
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
        return Err(Refusal::new("hard-link", format!("{name} is a hard link"), help));
    }
    Ok(())
}
