//! Incidents: what the plugin's process did, apart from answering calls.

use serde::{Deserialize, Serialize};

use super::Thrown;
use crate::scenario::FaultKind;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Incident {
    /// A promise was rejected, or an exception thrown, with nothing to catch it.
    Unhandled { error: Thrown },
    /// The process ended between calls, in this way.
    Exited { how: String },
    /// The plugin used a real part of the host that we do not supply.
    Unsupplied { name: String },
    /// The plugin used a part of the API or the SDK that we do not know, and that its release may
    /// have.
    Unknown { name: String },
    /// The plugin used a part of the SDK that the notes of this later version say is removed.
    SdkRetired { name: String, version: String },
    /// The plugin imported a part of the SDK that only older hosts have, with no fallback.
    SdkRemoved { specifier: String },
    /// The plugin tried to reach an address that it may not, and was refused.
    Blocked { address: String },
    /// An address that the plugin may reach did not accept its connection.
    Unreachable { address: String },
    /// An address that had been unreachable accepted a connection.
    Reconnected { address: String },
    /// An address that `network.allow` lists answered an HTTP request.
    Responded { address: String, status: u16 },
    /// A program that the plugin started has exited.
    ProgramExited { program: String, code: i32 },
    /// The plugin tried to write in a folder where it may not, and was refused.
    WriteRefused { folder: String },
    /// The plugin tried to start a program that is not installed.
    ProgramMissing { program: String },
    /// The plugin wrote, or tried to write, to a file that is not its own.
    Wrote { path: String, place: Place },
    /// The plugin tried to read `sessionFile` as a file, on a host where it is no path.
    ReadSessionFile,
    /// The plugin read an option that its `configSchema` forbids.
    UndeclaredOption { name: String },
    /// A fault of the scenario struck.
    Struck(Strike),
    /// The event loop was blocked for this long. `busy` is the processor time of that, in ms.
    LoopBlocked {
        millis: u64,
        #[serde(default)]
        busy: u64,
    },
    /// The plugin blocked the event loop for this long in virtual time, to wait for a held lock.
    WaitedForLock { millis: u64 },
    /// Output went past the cap, and the rest was dropped.
    Flooded,
    /// What was still running after the plugin had been stopped.
    Leftovers { timers: u32, children: u32 },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Strike {
    pub fault: FaultKind,
    /// What it struck, such as `appendFile` or the start of an SQL statement.
    pub write: String,
    /// A key that distinguishes this write from the other writes of its method.
    pub place: String,
    /// The plugin's code that was running, innermost first, as `path:line:column`.
    pub frames: Vec<String>,
    /// The part of a line that a torn write left in its file.
    pub unfinished: String,
}

impl Strike {
    pub fn new(fault: FaultKind, write: impl Into<String>) -> Self {
        Self { fault, write: write.into(), ..Self::default() }
    }
}

impl std::fmt::Display for Strike {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.fault.fmt(f)?;
        if !self.write.is_empty() {
            write!(f, " at {}", self.write)?;
        }
        self.frames.first().map_or(Ok(()), |frame| write!(f, " ({frame})"))
    }
}

impl Incident {
    /// How [`Incident::Exited`] begins when we ended a process that had stopped responding.
    pub const UNRESPONSIVE: &str = "was killed after it had not responded";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// The host's `openclaw.json`.
    HostConfig,
    /// The host's `sessions.json`.
    SessionList,
    /// A transcript of the host, or the database that holds them.
    Transcript,
    /// Outside the scratch folder and the paths that the configuration allows.
    Outside,
    /// Anywhere, during a registration that is meant to be read-only.
    Discovery,
}
