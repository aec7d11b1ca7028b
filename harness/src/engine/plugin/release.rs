//! How each release of OpenClaw loads a plugin, and which names it offers.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::Release;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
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
    #[serde(skip)]
    pub loads_every_entry: bool,
    /// Whether `compat.pluginApi` may hold a wildcard or a year alone.
    #[serde(skip)]
    pub reads_loose_versions: bool,
}

/// When the host leaves JavaScript to Node, whose rules are stricter than its own loader's.
#[derive(Serialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Native {
    Always,
    /// Node loads all that a JavaScript entry imports, and nothing that a TypeScript entry imports.
    Entry,
    /// Node tries first. If it fails, the host's own loader tries.
    First,
    Never,
}

/// The names that a release offers to plugins, as recorded by `.ci/record-surface.mjs`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Surface {
    pub api: Value,
    pub hooks: Vec<&'static str>,
    /// The hooks that need `allowConversationAccess`.
    pub conversation_hooks: Vec<&'static str>,
    /// The names that each subpath exports, separated by spaces.
    #[serde(borrow)]
    pub sdk: HashMap<&'static str, &'static str>,
}

impl Loader {
    pub fn of(release: Release) -> Self {
        let since = |first| release >= first;
        Self {
            strict: since(Release::V2026_5),
            activate: !since(Release::V2026_8),
            receiver: since(Release::V2026_9),
            native: match release {
                Release::V2026_3 => Native::Never,
                Release::V2026_5 | Release::V2026_7 => Native::First,
                Release::V2026_8 => Native::Entry,
                Release::V2026_9 => Native::Always,
            },
            discovery: since(Release::V2026_8),
            discovery_serves_turns: since(Release::V2026_9),
            captures: since(Release::V2026_9),
            registers_on_reload: since(Release::V2026_8),
            freezes_config: since(Release::V2026_9),
            skips_nameless_services: since(Release::V2026_9),
            loads_every_entry: since(Release::V2026_8),
            reads_loose_versions: since(Release::V2026_8),
        }
    }
}

impl Surface {
    pub fn of(release: Release) -> &'static Self {
        macro_rules! recorded {
            ($name:literal) => {{
                static SURFACE: LazyLock<Surface> = LazyLock::new(|| {
                    let text = include_str!(concat!("../../../surface/", $name, ".json"));
                    serde_json::from_str(text).expect("a recorded surface is valid")
                });
                &SURFACE
            }};
        }
        match release {
            Release::V2026_3 => recorded!("2026.3"),
            Release::V2026_5 => recorded!("2026.5"),
            Release::V2026_7 => recorded!("2026.7"),
            Release::V2026_8 => recorded!("2026.8"),
            Release::V2026_9 => recorded!("2026.9"),
        }
    }
}
