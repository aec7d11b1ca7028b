//! The names of the hosts that an engine can be checked on: one for each folder under `releases/`.

use std::borrow::Cow;
use std::fmt;

use clap::builder::PossibleValue;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

macro_rules! embed {
    ($folder:literal, $file:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/releases/", $folder, "/", $file))
    };
}

macro_rules! hosts {
    ($($variant:ident = $name:literal),+) => {
        /// A host profile.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum HostId {
            $(#[doc = concat!("What OpenClaw ", $name, " does")] $variant,)+
            /// What OpenClaw's context-engine page promises
            Contract,
        }

        impl HostId {
            /// The shipped hosts, newest first, and then the contract.
            pub const ALL: [Self; Release::ALL.len() + 1] = [$(Self::$variant,)+ Self::Contract];

            pub fn name(self) -> &'static str {
                [$($name,)+ "contract"][self as usize]
            }

            pub(super) fn profile_text(self) -> &'static str {
                [$(embed!($name, "profile.toml"),)+ embed!("contract", "profile.toml")][self as usize]
            }
        }
    };
}

macro_rules! releases {
    ($($variant:ident = $name:literal),+) => {
        /// A shipped OpenClaw, oldest first.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Release {
            $($variant),+
        }

        impl Release {
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$variant),+];

            pub fn host(self) -> HostId {
                [$(HostId::$variant),+][self as usize]
            }

            /// Returns the release's `surface.json`.
            pub fn surface_text(self) -> &'static str {
                [$(embed!($name, "surface.json")),+][self as usize]
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/releases.rs"));

impl HostId {
    pub fn shipped() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|host| *host != Self::Contract)
    }

    /// Returns the release whose loader and SDK this host has.
    pub fn release(self) -> Release {
        let own = Release::ALL.into_iter().find(|release| release.host() == self);
        own.unwrap_or_else(|| self.parent().expect("the contract extends a release").release())
    }

    fn description(self) -> String {
        let version = self.release().version();
        match self {
            Self::Contract => format!("What the context-engine page of {version} promises"),
            _ => format!("What OpenClaw {version} does"),
        }
    }
}

impl fmt::Display for HostId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl clap::ValueEnum for HostId {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let alias = (*self == Release::newest().host()).then_some("newest");
        Some(PossibleValue::new(self.name()).aliases(alias).help(self.description()))
    }
}

impl JsonSchema for HostId {
    fn schema_name() -> Cow<'static, str> {
        "HostId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let hosts = Self::ALL
            .map(|it| json!({ "type": "string", "const": it, "description": it.description() }));
        json_schema!({ "oneOf": hosts, "description": "A host profile." })
    }
}

// Written and read as a string, so that YAML never takes `2026.10` for the number 2026.1.
impl Serialize for HostId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for HostId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::ALL.into_iter().find(|host| host.name().eq_ignore_ascii_case(&name)).ok_or_else(
            || {
                let known = Self::ALL.map(|host| format!("`{host}`")).join(", ");
                serde::de::Error::custom(format!(
                    "unknown variant `{name}`, expected one of {known}"
                ))
            },
        )
    }
}
