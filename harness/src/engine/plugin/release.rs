//! How each release of OpenClaw loads a plugin, and which names it offers.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::Release;

#[derive(Serialize)]
pub struct Loader {
    /// Whether `register` must be synchronous, ids must agree, tools must be declared, ranges are
    /// enforced, defaults are applied and built entries are preferred.
    pub strict: bool,
    /// Whether `activate` may stand for `register`.
    activate: bool,
    /// Whether `register` is called as a method.
    receiver: bool,
    pub native: Native,
    /// Whether a read-only registration follows the full one.
    discovery: bool,
    /// Whether every listed dependency must be installed, imported or not.
    #[serde(skip)]
    pub needs_dependencies: bool,
}

/// When the host leaves JavaScript to Node, whose rules are stricter than its own loader's.
#[derive(Serialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Native {
    Always,
    /// If that fails, its own loader tries.
    First,
    Never,
}

/// Recorded from the release by `.ci/record-surface.mjs`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Surface {
    pub api: Value,
    pub hooks: Vec<&'static str>,
    /// The hooks that need `allowConversationAccess`.
    pub conversation_hooks: Vec<&'static str>,
    /// The names that each subpath exports, between spaces.
    #[serde(borrow)]
    pub sdk: HashMap<&'static str, &'static str>,
}

impl Loader {
    pub fn of(release: Release) -> Self {
        let is_newest = release >= Release::V2026_9;
        Self {
            strict: release >= Release::V2026_7,
            activate: !is_newest,
            receiver: is_newest,
            native: match release {
                Release::V2026_3 => Native::Never,
                Release::V2026_7 => Native::First,
                Release::V2026_9 => Native::Always,
            },
            discovery: is_newest,
            needs_dependencies: is_newest,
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
            Release::V2026_7 => recorded!("2026.7"),
            Release::V2026_9 => recorded!("2026.9"),
        }
    }
}
