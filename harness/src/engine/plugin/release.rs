//! How each release of OpenClaw loads a plugin.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::contract::Release;

/// The table `[loader]` of a `profile.toml` under `releases/`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase", deserialize = "kebab-case"), deny_unknown_fields)]
pub struct Loader {
    /// Whether `register` must be synchronous, ids must agree, tools must be declared, ranges are
    /// enforced, defaults are applied and built entries are preferred.
    pub strict: bool,
    /// Whether `activate` is accepted instead of `register`.
    activate: bool,
    /// Whether `register` is called as a method.
    receiver: bool,
    pub native: Native,
    /// Whether a read-only registration follows the full one.
    discovery: bool,
    /// Whether the hooks of a turn or a compaction come from the read-only registration.
    discovery_serves_turns: bool,
    /// Whether each registration gets new modules, from a copy of the package and all that it
    /// depends on. The files around the package are not copied.
    pub captures: bool,
    /// Whether a restart within the process calls `register` again.
    registers_on_reload: bool,
    /// Whether `api.config` is frozen, with the plugin's options in it.
    freezes_config: bool,
    /// Whether a service without an id is left out, where older hosts throw.
    skips_nameless_services: bool,
    /// Whether each of several entries is a plugin of its own. If not, only the first loads.
    pub loads_every_entry: bool,
    /// Whether `compat.pluginApi` may hold a wildcard or a year alone.
    pub reads_loose_versions: bool,
    /// Whether the manifest can add a tool to a tool profile.
    pub has_tool_profiles: bool,
    /// The fields of `extras.rs` that the host checks.
    pub checked_fields: Vec<String>,
}

/// When the host leaves JavaScript to Node, whose rules are stricter than its own loader's.
#[derive(Serialize, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Native {
    Always,
    /// Node loads all that a JavaScript entry imports, and nothing that a TypeScript entry imports.
    Entry,
    /// Node tries first. If it fails, the host's own loader tries.
    First,
    Never,
}

impl Loader {
    pub fn of(release: Release) -> &'static Self {
        static LOADERS: LazyLock<[Loader; Release::ALL.len()]> =
            LazyLock::new(|| Release::ALL.map(|release| release.host().table("loader")));
        &LOADERS[release as usize]
    }
}
