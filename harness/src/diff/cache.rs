//! Keeps the old build's record, under a digest of everything that it depends on.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::record::Record;
use crate::atomic;
use crate::check::Plan;
use crate::check::build::code_files;
use crate::compare::Prices;
use crate::config::Config;
use crate::engine::child::node;

const MAX_RECORDS: usize = 8;
const PACKAGES: &str = "node_modules";
const NOT_THE_PLUGINS: [&str; 3] = [".git", ".ctxcheck", PACKAGES];

/// The place of one build's record for one plan.
pub struct Cache {
    path: PathBuf,
    root: PathBuf,
    modules: Modules,
}

/// The digest of each module that the build loaded, by its path from the plugin's folder. Only a
/// run shows which files outside that folder are among them.
type Modules = BTreeMap<PathBuf, String>;

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    record: R,
    modules: Modules,
}

impl Cache {
    /// Returns a digest of the build and of what runs it. It is `None` if the results may depend
    /// on something that cannot be read, as a program's do.
    pub fn digest_build(plan: &Plan) -> Option<String> {
        let root = plan.setup.target.root().filter(|_| plan.setup.is_repeatable())?;
        let mut key = Sha256::new();
        key.update(digest_file(&std::env::current_exe().ok()?).ok()?);
        key.update(Command::new(&node::find().ok()?.path).arg("--version").output().ok()?.stdout);
        for path in inputs(root, &plan.setup.config) {
            let content = digest_file(&path).unwrap_or_default();
            key.update(format!("{:?} {content}\n", path_from(root, &path)));
        }
        Some(hex::encode(key.finalize()))
    }

    pub fn open(folder: &Path, build: &str, plan: &Plan, prices: &Prices) -> Self {
        let key = Sha256::new().chain_update(build).chain_update(describe(plan, prices));
        let name = format!("{}.json", hex::encode(&key.finalize()[..16]));
        let root = plan.setup.target.root().map(Path::to_owned).unwrap_or_default();
        Self { path: folder.join("cache").join(name), root, modules: Modules::new() }
    }

    /// Returns `None` if there is no record, or it is damaged or outdated.
    pub fn read(&mut self) -> Option<Record> {
        let Stored { record, modules } =
            serde_json::from_slice(&fs::read(&self.path).ok()?).ok()?;
        let is_unchanged = |(path, digest): (&PathBuf, &String)| {
            digest_file(&self.root.join(path)).is_ok_and(|now| now == *digest)
        };
        self.modules = Some(modules).filter(|it| it.iter().all(is_unchanged))?;
        Some(record)
    }

    /// Notes the modules of a build that has just been played.
    pub fn note_modules(&mut self, plan: &Plan) {
        let modules = plan.setup.target.loaded_modules().into_iter();
        let modules =
            modules.filter_map(|it| Some((path_from(&self.root, &it), digest_file(&it).ok()?)));
        self.modules = modules.collect();
    }

    /// Writes the record, and removes those that were used longest ago.
    pub fn write(&self, record: &Record) -> io::Result<()> {
        let stored = Stored { record, modules: self.modules.clone() };
        atomic::write(&self.path, &serde_json::to_string(&stored)?)?;
        let files = fs::read_dir(self.path.with_file_name(""))?.flatten();
        let dated = files.filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path())));
        let mut records = Vec::from_iter(dated.filter(|(_, path)| !atomic::is_draft(path)));
        records.sort();
        records.iter().rev().skip(MAX_RECORDS).for_each(|(_, path)| drop(fs::remove_file(path)));
        Ok(())
    }
}

fn describe(plan: &Plan, prices: &Prices) -> String {
    let Plan { setup, contract_only_advises, .. } = plan;
    let config = Config { folder: PathBuf::new(), openclaw: None, ..Config::clone(&setup.config) };
    let installed = setup.config.openclaw.as_ref().map(|host| &host.plugins);
    let rules = Vec::from_iter(plan.rules.iter().map(|rule| rule.id));
    let sessions = plan.units().into_iter().map(|(host, group)| {
        (host, Vec::from_iter(group.iter().map(|it| (it.is_authors(), it.to_yaml()))))
    });
    let (entry, sessions) = (setup.target.entry(), Vec::from_iter(sessions));
    format!("{:?}", (entry, config, installed, rules, contract_only_advises, prices, sessions))
}

/// Lists the plugin's files, the manifests of the packages that it could import, and the code of
/// its services.
fn inputs(root: &Path, config: &Config) -> impl Iterator<Item = PathBuf> {
    let is_own = |entry: &DirEntry| {
        entry.depth() == 0 || NOT_THE_PLUGINS.iter().all(|name| entry.file_name() != *name)
    };
    let own = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_own).flatten();
    let packages = root.ancestors().flat_map(|folder| {
        let walk = WalkDir::new(folder.join(PACKAGES)).follow_links(true).max_depth(3);
        walk.sort_by_file_name().into_iter().flatten().filter(|it| it.file_name() == "package.json")
    });
    let has_other_services = !config.services.is_empty() && config.folder != root;
    let services = has_other_services.then(|| code_files(&config.folder)).into_iter().flatten();
    let arguments = config.services.values().flat_map(|service| &service.command);
    let named = arguments.map(|word| config.folder.join(word));
    let walked = own.chain(packages).chain(services).map(DirEntry::into_path);
    walked.chain(named).filter(|path| path.is_file())
}

/// Returns the way from a folder to a path. It stays the same for a checkout in another place.
fn path_from(folder: &Path, path: &Path) -> PathBuf {
    let mut ways = folder.ancestors().enumerate().filter_map(|(ups, ancestor)| {
        Some(PathBuf::from("../".repeat(ups)).join(path.strip_prefix(ancestor).ok()?))
    });
    ways.next().unwrap_or_else(|| path.into())
}

fn digest_file(path: &Path) -> io::Result<String> {
    let (mut file, mut digest) =
        (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
    while let block @ [_, ..] = file.fill_buf()? {
        let length = block.len();
        digest.update(block);
        file.consume(length);
    }
    Ok(hex::encode(&digest.finalize()[..16]))
}
