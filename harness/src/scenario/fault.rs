//! A fault that strikes during the next step, and the passing of time.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::contract::Method;

/// A failure to inject. It strikes at most once in each turn of the next step. The host then
/// restarts the gateway if necessary, and continues.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub is: FaultKind,
    /// The method whose writes or requests it strikes. The default is any.
    #[serde(default, rename = "in", skip_serializing_if = "is_default")]
    pub method: Option<Method>,
    /// The number of the write or request, from 1. The default is the first that this fault has not
    /// yet struck in the scenario. For `second-process` it is the process that goes first, 1 or 2,
    /// and the default is a seeded order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<u32>,
    /// Whether the gateway first starts again with an empty state folder, and with the fault armed.
    #[serde(default, rename = "first-start", skip_serializing_if = "is_default")]
    pub first_start: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    /// Nothing strikes. A scenario with such faults is the control for one with real ones.
    #[default]
    None,
    /// The gateway is killed just before a write.
    Kill,
    /// The gateway is killed when half of a write has reached its file.
    TornWrite,
    /// A write fails because the disk is full.
    FullDisk,
    /// Another process holds the store's lock, for as long as the plugin blocks to wait for it.
    HeldLock,
    /// A request to a declared service never arrives.
    LostRequest,
    /// A declared service acts on a request, and its answer never arrives.
    LostAnswer,
    /// The transcript readers, the session file and the delegated compaction fail.
    HostError,
    /// A second process starts on the same empty state folder, and plays two turns of its own.
    SecondProcess,
}

/// How much time passes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Wait {
    #[serde(skip_serializing_if = "is_default")]
    pub days: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub hours: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub minutes: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub seconds: u32,
}

impl Fault {
    pub fn empties_state(&self) -> bool {
        self.first_start || self.is == FaultKind::SecondProcess
    }
}

impl FaultKind {
    pub fn ends_process(self) -> bool {
        matches!(self, Self::Kill | Self::TornWrite)
    }

    pub fn needs_service(self) -> bool {
        matches!(self, Self::LostRequest | Self::LostAnswer)
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "no fault",
            Self::Kill => "a kill",
            Self::TornWrite => "a kill halfway through a write",
            Self::FullDisk => "a full disk",
            Self::HeldLock => "a lock that another process held",
            Self::LostRequest => "a lost request",
            Self::LostAnswer => "a lost answer",
            Self::HostError => "a passing failure of the host",
            Self::SecondProcess => "a second process on the same state folder",
        })
    }
}

impl Wait {
    pub fn duration(self) -> Duration {
        let hours = u64::from(self.days) * 24 + u64::from(self.hours);
        Duration::from_secs((hours * 60 + u64::from(self.minutes)) * 60 + u64::from(self.seconds))
    }
}
