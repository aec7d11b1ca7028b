//! The names of the hosts that an engine can be checked on.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A host profile.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, clap::ValueEnum,
)]
pub enum HostId {
    /// What OpenClaw 2026.9.6 does
    #[serde(rename = "2026.9")]
    #[value(name = "2026.9")]
    V2026_9,
    /// What OpenClaw 2026.8.2 does
    #[serde(rename = "2026.8")]
    #[value(name = "2026.8")]
    V2026_8,
    /// What OpenClaw 2026.7.1 does
    #[serde(rename = "2026.7")]
    #[value(name = "2026.7")]
    V2026_7,
    /// What OpenClaw 2026.5.28 does
    #[serde(rename = "2026.5")]
    #[value(name = "2026.5")]
    V2026_5,
    /// What OpenClaw 2026.3.7 does
    #[serde(rename = "2026.3")]
    #[value(name = "2026.3")]
    V2026_3,
    /// What the context-engine page of 2026.9.6 promises
    #[serde(rename = "contract")]
    Contract,
}

/// A shipped OpenClaw, oldest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Release {
    V2026_3,
    V2026_5,
    V2026_7,
    V2026_8,
    V2026_9,
}

impl HostId {
    /// The shipped hosts, newest first, and then the contract.
    pub const ALL: [Self; 6] =
        [Self::V2026_9, Self::V2026_8, Self::V2026_7, Self::V2026_5, Self::V2026_3, Self::Contract];

    pub fn shipped() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|host| *host != Self::Contract)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::V2026_9 => "2026.9",
            Self::V2026_8 => "2026.8",
            Self::V2026_7 => "2026.7",
            Self::V2026_5 => "2026.5",
            Self::V2026_3 => "2026.3",
            Self::Contract => "contract",
        }
    }

    /// Returns the release whose loader and SDK this host has.
    pub fn release(self) -> Release {
        match self {
            Self::V2026_9 | Self::Contract => Release::V2026_9,
            Self::V2026_8 => Release::V2026_8,
            Self::V2026_7 => Release::V2026_7,
            Self::V2026_5 => Release::V2026_5,
            Self::V2026_3 => Release::V2026_3,
        }
    }
}

impl Release {
    pub fn version(self) -> &'static str {
        match self {
            Self::V2026_3 => "2026.3.7",
            Self::V2026_5 => "2026.5.28",
            Self::V2026_7 => "2026.7.1",
            Self::V2026_8 => "2026.8.2",
            Self::V2026_9 => "2026.9.6",
        }
    }
}

impl fmt::Display for HostId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

// Read as a string, so that an unquoted `2026.9` in YAML is not taken for a number.
impl<'de> Deserialize<'de> for HostId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        clap::ValueEnum::from_str(&name, true).map_err(|_| {
            let known = Self::ALL.map(|host| format!("`{host}`")).join(", ");
            serde::de::Error::custom(format!("unknown variant `{name}`, expected one of {known}"))
        })
    }
}
