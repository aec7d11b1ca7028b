//! The interface between a host and one running copy of a plugin.

use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::{Method, Payload};
use crate::scenario::FaultKind;
use crate::trace::{Answer, CallId, CallbackName, Edit, Incident, InstanceId, Loaded};

/// A plugin in a gateway's process. Calls may overlap. Dropping the driver ends the process.
#[async_trait(?Send)]
pub trait Driver {
    /// Starts a process, loads the plugin and starts its services. It is also called after a
    /// [`stop`], or after the process has died. Files in the scratch folder stay as they were.
    ///
    /// [`stop`]: Driver::stop
    async fn start(&self, host: Rc<dyn Callbacks>) -> Result<Loaded, DriverError>;

    /// Gives a running process to another scenario, and forgets the last one's messages.
    fn attach(&self, host: Rc<dyn Callbacks>);

    fn is_running(&self) -> bool;

    async fn invoke(&self, invocation: &Invocation) -> Reply;

    /// Fires the abort signal among a call's parameters.
    fn abort(&self, call: CallId);

    /// Says that the host is done with an instance, so that its messages need not be kept.
    fn release(&self, instance: InstanceId);

    /// Waits briefly for work that the plugin left running, such as a queued write or a request to
    /// a backend, and for its logs and incidents to arrive.
    async fn settle(&self);

    /// Sets the fault to inject into the plugin's writes. If no process is running, the next one
    /// starts with it.
    fn arm(&self, _fault: Option<ArmedFault>) {}

    /// Returns, for each word, the most copies of it in one file or table of the scratch folder.
    /// The list is empty if they cannot be counted.
    async fn count_stored(&self, _words: &[String]) -> Vec<u32> {
        Vec::new()
    }

    /// The resident memory of the plugin's process, in bytes, where that can be known.
    fn memory(&self) -> Option<u64>;

    /// Returns the coverage recorded since the last request, or `None` if the plugin has no probes.
    async fn coverage(&self) -> Option<Coverage>;

    /// Ends the process, and returns which of the plugin's functions ran in each of its processes.
    async fn functions(&self) -> Vec<FunctionUse> {
        Vec::new()
    }

    /// Runs the plugin's `gateway_stop` hooks, which come first in a clean stop.
    async fn announce_stop(&self);

    /// Stops the plugin and starts it again in the same process. Returns what it has then
    /// registered, or `None` if the driver cannot do this.
    async fn reload(&self) -> Option<Loaded> {
        None
    }

    async fn stop(&self, how: Stop);
}

/// A fault to inject, in the form that is sent to the bridge.
#[derive(Debug, Clone, Serialize)]
pub struct ArmedFault {
    pub kind: FaultKind,
    pub method: Option<Method>,
    pub at: Option<u32>,
    /// The places where the fault has already been injected.
    pub done: Vec<String>,
}

/// What the probes in a plugin's own files recorded.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Coverage {
    /// Each counter that was hit, and how often, up to 255.
    pub hits: Vec<(u32, u8)>,
    /// A sample of the comparisons that the code made, with the rarest first.
    pub operands: Vec<Operands>,
    /// The probes that ran so often that they slowed the plugin down.
    pub hot: Vec<u32>,
    /// The total hits of the counters that are not hot. It measures the plugin's own work.
    pub visits: u64,
    /// What each call did, if the probes record that in place of the rest.
    #[serde(default)]
    pub trails: Vec<super::probes::Trail>,
}

/// Whether one process ran one of the plugin's functions.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FunctionUse {
    /// Relative to the plugin's folder.
    pub file: String,
    pub name: String,
    /// The length of the function, in characters.
    pub size: usize,
    pub has_run: bool,
}

/// The two sides of a comparison or a search.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Operands {
    /// The number of the probe.
    pub site: u32,
    /// The actual value: the start of a string, a number, or null for anything else.
    pub seen: Value,
    /// The value sought: a string, a number, or `{pattern}` for a regular expression.
    pub wanted: Value,
    /// Whether `wanted` is a number literal, or a constant with an upper-case name.
    #[serde(default)]
    pub constant: bool,
}

/// The host's handlers. The driver calls them for each event from the plugin, also between calls.
///
/// `caused_by` is the call that led to the event, which may have been answered already.
#[async_trait(?Send)]
pub trait Callbacks {
    /// Answers a callback. An `Err` is thrown in the plugin as an error with that message.
    async fn answer(
        &self,
        caused_by: Option<CallId>,
        name: CallbackName,
        params: Value,
    ) -> Result<Value, String>;

    fn log(&self, caused_by: Option<CallId>, line: String);

    fn incident(&self, caused_by: Option<CallId>, incident: Incident);

    /// Returns a new seed for the plugin's random numbers, or `None` to leave them random.
    fn seed(&self) -> Option<String> {
        None
    }

    /// Waits until the plugin, which shares its state with a second process, may make its next
    /// write.
    async fn gate(&self) {}
}

#[derive(Debug, Clone)]
pub struct Invocation {
    pub id: CallId,
    /// The host's virtual time, in milliseconds since 1970.
    pub now: u64,
    /// The instance to call or, for the factory, to make. `None` for hooks and tools.
    pub instance: Option<InstanceId>,
    pub method: Method,
    /// Within one instance, the same [`Message`](crate::contract::Message) is the same object, as
    /// on the real host. That holds for messages that the instance returned, too.
    pub params: Payload,
    /// For the factory: the registered engine id.
    pub engine: Option<String>,
    /// What `buildMemorySystemPromptAddition` returns during this call.
    pub memory: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub answer: Answer,
    pub edits: Vec<Edit>,
    pub elapsed: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The plugin's services are stopped first, and what it leaves running is reported.
    Clean,
    Kill,
}

/// Why a plugin could not be run, when the cause is not a violation of any rule.
#[derive(Debug, Clone, thiserror::Error)]
pub enum DriverError {
    /// A problem that the user must fix. The message says what to do.
    #[error("{0}")]
    Setup(String),
    /// A bug in ctxcheck.
    #[error("{0}")]
    Internal(String),
}
