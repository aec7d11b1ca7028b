//! The names that a release offers to plugins: the members of `api`, the hooks and the SDK.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Plugin;
use crate::contract::{Release, version_numbers};

/// For each subpath of the SDK, names that are separated by spaces.
type Exports = BTreeMap<String, String>;

/// What `harness/bridge/installed/surface.mjs` records of an installed release.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Surface {
    version: String,
    pub api: Value,
    pub hooks: Vec<String>,
    /// The hooks that need `allowConversationAccess`.
    conversation_hooks: Vec<String>,
    sdk: Exports,
}

#[derive(Deserialize)]
struct Announced {
    /// By version.
    removed: BTreeMap<String, Exports>,
}

static ANNOUNCED: LazyLock<Announced> = LazyLock::new(|| {
    let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/releases/announced.toml"));
    toml::from_str(text).expect("releases/announced.toml is valid")
});

/// What one plugin is offered on one host.
pub struct OfferedApi {
    pub surface: Arc<Surface>,
    /// Whether the host is newer than every known release, and so may have names that `surface` lacks.
    pub is_partial: bool,
    release: Release,
    /// The version that the host reports.
    version: String,
    /// The announced removals that concern the plugin, and that `surface` does not show yet.
    removals: Vec<(&'static String, &'static Exports)>,
}

/// A subpath of the SDK, in the form that `sdk.mjs` reads.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subpath<'a> {
    names: Option<Vec<&'a str>>,
    /// Whether only older releases have it.
    was_removed: bool,
    /// The announced removals, by name. `*` stands for the whole subpath.
    retired: BTreeMap<&'a str, Removal<'a>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
struct Removal<'a> {
    version: &'a str,
    /// Whether the host is that version or a later one.
    has_happened: bool,
}

impl Surface {
    pub fn of(release: Release) -> &'static Arc<Self> {
        static SURFACES: [OnceLock<Arc<Surface>>; Release::ALL.len()] =
            [const { OnceLock::new() }; _];
        SURFACES[release as usize].get_or_init(|| {
            serde_json::from_str(release.surface_text()).expect("a recorded surface is valid")
        })
    }
}

impl OfferedApi {
    /// `installed` is the surface of the version that is played, if that is not the recorded one.
    pub(in crate::engine) fn new(
        plugin: &Plugin,
        release: Release,
        installed: Option<Arc<Surface>>,
    ) -> Self {
        let version = plugin.played_version(release);
        let is_partial = installed.is_none() && plugin.is_newer_than_profiles(&version);
        let surface = installed.unwrap_or_else(|| Surface::of(release).clone());
        let removals = ANNOUNCED.removed.iter().filter(|(since, _)| {
            is_before(&surface.version, since)
                && (plugin.admits(since) || !is_before(&version, since))
        });
        Self { removals: removals.collect(), surface, is_partial, release, version }
    }

    /// Returns the hooks that need `allowConversationAccess`. If that list was not found in an installed
    /// host's bundle, the recorded one stands in.
    pub fn conversation_hooks(&self) -> &[String] {
        let found = Some(&self.surface).filter(|it| !it.conversation_hooks.is_empty());
        &found.unwrap_or(Surface::of(self.release)).conversation_hooks
    }

    pub fn subpath(&self, subpath: &str) -> Subpath<'_> {
        let names = self.surface.sdk.get(subpath).map(|names| names.split_whitespace().collect());
        let had_it = |release: Release| {
            is_before(release.version(), &self.version)
                && Surface::of(release).sdk.contains_key(subpath)
        };
        let mut retired = BTreeMap::new();
        for (version, exports) in &self.removals {
            let removal = Removal { version, has_happened: !is_before(&self.version, version) };
            let names = exports.get(subpath).into_iter().flat_map(|it| it.split_whitespace());
            retired.extend(names.map(|name| (name, removal)));
        }
        Subpath {
            was_removed: names.is_none() && Release::ALL.into_iter().any(had_it),
            names,
            retired,
        }
    }
}

fn is_before(version: &str, other: &str) -> bool {
    version_numbers(version) < version_numbers(other)
}
