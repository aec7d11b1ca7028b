//! Redirects the paths in a plugin's options to the scratch folder.
//!
//! An `openclaw.json` names the user's own database and notes. The plugin must neither change them
//! nor show their text in a report, and must still be able to read its prompts and run its programs.
//! So a path leads to an empty place unless it is known to be something that the plugin needs.

mod role;

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use self::role::{Role, is_database, is_program_or_device, start_of};
use super::mirror::{Mirror, is_small};
use super::{Scratch, Target};
use crate::config::Config;

/// An absolute path or one in the home folder, alone or in a URL.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^((?:file|sqlite3?):(?://)?)?(~?/[^?\n]+)(\?.*)?$").expect("the pattern is valid")
});

static API_ROUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^/(api|v\d+)$").expect("the pattern is valid"));

/// What the plugin gets for a path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Substitute {
    Original,
    Copy,
    /// An empty folder, or no file.
    NewStore,
    /// An empty folder or an empty file.
    Blank,
}

/// A path in an option.
struct PathInOption<'a> {
    option: &'a str,
    path: PathBuf,
    substitute: Substitute,
}

/// Returns the plugin's options, with their paths redirected: those of `openclaw.json`, overridden by
/// those of `ctxcheck.toml`.
pub fn options(config: &Config, target: &Target, scratch: &Scratch) -> io::Result<Value> {
    replace_paths(config, target, &mut |found| found.provide(&scratch.store_mirror()))
}

/// Names the options whose files the plugin does not get, though it may expect to read them.
pub fn note(config: &Config, target: &Target) -> Option<String> {
    let mut names = Vec::new();
    let _ = replace_paths(config, target, &mut |PathInOption { option, path, substitute }| {
        names.extend(
            (substitute == Substitute::Blank && path.exists()).then(|| format!("`{option}`")),
        );
        Ok(path)
    });
    names.dedup();
    (!names.is_empty()).then(|| {
        format!(
            "the plugin got an empty file or folder for {}, which may name your own data; to give \
             it test data, set the option in ctxcheck.toml to a path in that file's folder",
            names.join(", ")
        )
    })
}

type Replace<'a> = dyn FnMut(PathInOption) -> io::Result<PathBuf> + 'a;

fn replace_paths(config: &Config, target: &Target, replace: &mut Replace) -> io::Result<Value> {
    let from_host = config.openclaw.as_ref().map(|it| it.options(target.name()));
    let mut options: Map<_, _> = from_host.unwrap_or_default();
    options.retain(|key, _| !config.options.contains_key(key));
    options.extend(config.options.clone());
    for (name, value) in &mut options {
        PluginOption { name, config, target }.visit(Role::of_name(name), value, replace)?;
    }
    Ok(options.into())
}

/// One of the plugin's options.
struct PluginOption<'a> {
    name: &'a str,
    config: &'a Config,
    target: &'a Target,
}

impl PluginOption<'_> {
    fn visit(
        &self,
        role: Option<Role>,
        value: &mut Value,
        replace: &mut Replace,
    ) -> io::Result<()> {
        match value {
            Value::Object(fields) => {
                // What a group of settings holds is not itself a file of settings.
                let outer = role.filter(|role| *role != Role::Settings);
                let mut fields = fields.iter_mut();
                fields
                    .try_for_each(|(key, it)| self.visit(Role::of_name(key).or(outer), it, replace))
            }
            Value::Array(items) => {
                items.iter_mut().try_for_each(|it| self.visit(role, it, replace))
            }
            Value::String(text) => {
                let Some(parts) = PATH.captures(text) else { return Ok(()) };
                let part = |index| parts.get(index).map_or("", |part| part.as_str());
                let path = absolute(part(2));
                if let Some(substitute) = self.choose(&path, role) {
                    let path = replace(PathInOption { option: self.name, path, substitute })?;
                    *text = format!("{}{}{}", part(1), path.display(), part(3));
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Returns `None` for text that stays as it is written.
    fn choose(&self, path: &Path, of_option: Option<Role>) -> Option<Substitute> {
        let role = Role::of_path(path, of_option);
        let is_in_plugin = self.target.root().is_some_and(|root| path.starts_with(root));
        let is_meant = if self.config.options.contains_key(self.name) {
            // The author wrote this for the test, so only data from outside the project is withheld.
            let is_in_project = is_in_plugin || path.starts_with(&self.config.folder);
            role.is_some_and(Role::is_user_data) && path.exists() && !is_in_project
        } else {
            // Text such as `/search` only looks like a file path. A store may be on another disk.
            let is_store = of_option == Some(Role::Store) || is_database(path);
            let top = PathBuf::from_iter(path.components().take(2));
            top.exists() || is_store && !API_ROUTE.is_match(&top.to_string_lossy())
        };
        let is_allowed = || self.config.writable_paths().any(|allowed| path.starts_with(allowed));
        is_meant.then(|| match role {
            _ if is_allowed() || is_program_or_device(path) => Substitute::Original,
            Some(Role::Store) => Substitute::NewStore,
            Some(Role::Documents) => Substitute::Blank,
            None if !is_in_plugin => Substitute::Blank,
            _ if is_small(path) => Substitute::Copy,
            _ => Substitute::Original,
        })
    }
}

impl PathInOption<'_> {
    /// Makes the substitute unless an earlier start did, and returns its path.
    fn provide(self, mirror: &Mirror) -> io::Result<PathBuf> {
        let Self { path, substitute, .. } = self;
        if substitute == Substitute::Original {
            return Ok(path);
        }
        let copy = mirror.path_of(&path);
        if copy.exists() {
            return Ok(copy);
        }
        fs::create_dir_all(if path.is_dir() { &copy } else { copy.parent().unwrap_or(&copy) })?;
        match substitute {
            Substitute::Copy => mirror.copy(&path, |file| file.is_dir() || !is_database(file))?,
            Substitute::Blank if path.is_file() => fs::write(&copy, blank_text(&path))?,
            _ => {}
        }
        Ok(copy)
    }
}

/// Returns the text of a file like this one that holds nothing.
fn blank_text(path: &Path) -> &'static str {
    let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    match start_of(path).into_iter().find(|byte| is_json && b"[{".contains(byte)) {
        Some(b'[') => "[]",
        Some(_) => "{}",
        None => "",
    }
}

/// Resolves `~` and `..` in a path, so that its copy stays within the mirror.
fn absolute(path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").zip(std::env::home_dir());
    let path = in_home.map_or_else(|| path.into(), |(rest, home)| home.join(rest));
    path.components().fold(PathBuf::new(), |mut whole, part| {
        match part {
            Component::ParentDir => drop(whole.pop()),
            part => whole.push(part),
        }
        whole
    })
}
