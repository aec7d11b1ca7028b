//! What the plugin's process did outside any answer.

use serde::{Deserialize, Serialize};

use super::Thrown;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Incident {
    /// A promise was rejected, or an exception thrown, with nothing to catch it.
    Unhandled { error: Thrown },
    /// The process ended between calls, in this way.
    Exited { how: String },
    /// The plugin used a real part of the host that we do not supply.
    Unsupplied { name: String },
    /// The plugin asked for a part of the SDK that only older hosts have, and for no other instead.
    SdkRemoved { specifier: String },
    /// The plugin tried to reach an address that it may not, and was refused.
    Blocked { address: String },
    /// An address that the plugin may reach did not accept its connection.
    Unreachable { address: String },
    /// The plugin tried to start a program that is not installed.
    ProgramMissing { program: String },
    /// The plugin wrote to a file that is not its own.
    Wrote { path: String, place: Place },
    /// The event loop did not turn for this long.
    LoopBlocked { millis: u64 },
    /// Output went past the cap, and the rest was dropped.
    Flooded,
    /// What was still running after the plugin had been stopped.
    Leftovers { timers: u32, children: u32 },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// The host's `openclaw.json`.
    HostConfig,
    /// A transcript or session store of the host.
    Transcript,
    /// Outside the scratch home and the plugin's own folder.
    Outside,
    /// Anywhere, during a registration that is meant to be read-only.
    Discovery,
}
