//! What happened when a host played a script: what was called, answered and sent to the model.
//!
//! The modelled and the real host both make this, and the rules read nothing else.

pub mod cache;
mod call;
mod incident;
mod loaded;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::call::{
    Answer, Call, CallId, Callback, CallbackName, Edit, InstanceId, ThrowSite, Thrown,
};
pub use self::incident::{Incident, Place, Strike};
pub use self::loaded::{Loaded, Refusal};
use crate::contract::{HostId, Marker, Message, Method, Runtime};
use crate::scenario::SummariserMode;
use crate::scenario::script::{Script, TurnId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trace {
    pub host: HostId,
    pub abilities: Abilities,
    pub runtime: Runtime,
    pub script: Script,
    pub loaded: Loaded,
    /// The engine id in the slot.
    pub slot: String,
    /// Whether the host would bypass the engine, and the modelled host played it as if that were
    /// fixed.
    pub behind_bypass: bool,
    /// The events in order. A call is listed at the time when it began.
    pub events: Vec<Event>,
    /// The engine process's resident memory before the first step and after the last, in bytes.
    pub memory: Option<(u64, u64)>,
    pub end: End,
    /// The same scenario with the built-in engine. It is played only if a turn failed.
    pub control: Option<Box<Trace>>,
    /// The same scenario without the differences that must not matter. It is played only if the
    /// scenario asks for it, and something was lost, doubled or changed.
    pub twin: Option<Box<Trace>>,
    /// For each marker's index, the most copies that one file or table of the plugin holds at the
    /// end. They are counted only in a scenario with faults.
    pub stored: Vec<u32>,
    /// By how many bytes the plugin's files grew. That too is known only in a scenario with faults.
    pub stored_bytes: Option<u64>,
    /// The same counts from a run without the faults. They are taken only if those in `stored` are
    /// uneven.
    pub stored_without_faults: Vec<u32>,
}

/// What the host can do, where a rule depends on that.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Abilities {
    /// It commits turns, and bypasses an engine that cannot take a commit.
    pub commits_turns: bool,
    /// It offers `llm.complete`.
    pub offers_model: bool,
    /// It tells `assemble` the user's prompt.
    pub names_prompt: bool,
    /// In the tool loop the engine assembles the current turn too, and nothing follows its output.
    pub assembles_current_turn: bool,
    /// It turns an assembly into plain text, so no provider sees the form of its messages.
    pub sends_messages_as_text: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum End {
    /// Every step ran, or the plugin was refused and there was nothing to run.
    Complete,
    /// The engine hung or its process ended, as the events show.
    EngineLost,
    /// The engine was so slow that the later steps were left out.
    Overran,
    /// This host cannot be made to take a step, so the scenario is not exercised.
    Unsupported(String),
    /// ctxcheck itself failed, or does not supply something that the engine needs.
    Incomplete(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Event {
    /// The index of the scenario's step.
    pub step: usize,
    /// The script's name for the session concerned. For a commit, the session that it belongs to.
    pub session: Option<String>,
    /// The turn during which this happened.
    pub turn: Option<TurnId>,
    /// The engine call that caused it, directly or through a timer, a promise or a child process.
    /// `None` for what the host does by itself, and for what the plugin does while it loads.
    pub caused_by: Option<CallId>,
    /// The virtual time. Only differences mean anything. It is always zero on a real host.
    pub at: Duration,
    pub kind: Kind,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Kind {
    Call(Box<Call>),
    /// The engine called the host.
    Callback(Callback),
    /// The agent's model got a request.
    Request(Request),
    /// The model was asked for a summary or the like.
    Completion(Completion),
    /// The engine sent something to a declared service, or sent the model something other than a
    /// valid chat request.
    Traffic(Traffic),
    Notice(Notice),
    Incident(Incident),
    /// The recall probe asked for a marked text, and the tool answered.
    Recalled {
        wanted: Marker,
        answer: Value,
    },
    /// What the user got from a turn or a manual compaction.
    Outcome {
        failed: bool,
    },
    /// A line that the engine logged or printed.
    Log(String),
}

/// What the model got, after the host's repairs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    /// What the engine and the plugin's hooks added to the system prompt.
    pub addition: String,
    /// Whether the engine's addition opens the system prompt, ahead of the cache boundary.
    pub addition_leads: bool,
    /// The size of the host's own system prompt.
    #[serde(default)]
    pub system_tokens: u64,
    /// User, assistant and tool-result messages, those that the host adds included.
    pub messages: Vec<Message>,
    pub window: u32,
    pub response: Response,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Response {
    Reply,
    ToolCalls,
    /// A message without visible text.
    Blank,
    /// Refused as too long: because the scenario says so, or because it is.
    Overflow {
        injected: bool,
    },
    ServerError,
    BadRequest,
    Aborted,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Completion {
    /// Whether the host's built-in compaction asked, and not the engine.
    pub by_host: bool,
    pub prompt: String,
    /// The limit that the request put on the answer, in tokens.
    pub max_tokens: Option<u64>,
    pub mode: SummariserMode,
    pub answer: String,
    /// The size of the request and the model's window, if the model refused it as too large.
    pub refused: Option<(u64, u32)>,
}

impl Request {
    /// Returns the addition, and then the text of each message.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        std::iter::once(self.addition.clone()).chain(self.messages.iter().map(Message::text))
    }
}

impl Response {
    pub fn is_answer(self) -> bool {
        matches!(self, Self::Reply | Self::ToolCalls | Self::Blank)
    }
}

impl Completion {
    /// Says whether the model gave a usable answer.
    pub fn has_worked(&self) -> bool {
        self.mode.works() && self.refused.is_none()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Traffic {
    pub service: String,
    /// The markers in what the engine sent.
    pub markers: Vec<Marker>,
    pub delivery: Delivery,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    Accepted,
    /// The answer had this HTTP error status.
    Rejected(u16),
    /// The scenario had taken the service down, or made the model fail.
    Outage,
    /// The service acted on it, and the scenario replaced the answer.
    Garbled,
    /// The service had stopped listening by itself.
    Unreachable,
}

impl Delivery {
    pub fn has_arrived(self) -> bool {
        matches!(self, Self::Accepted | Self::Rejected(_) | Self::Garbled)
    }
}

/// Something that the host did or decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    /// Legacy serves this one turn.
    Degraded,
    /// The engine is out of use until the gateway restarts.
    Quarantined { operation: Method },
    /// A commit stays in the queue.
    CommitQueued,
    /// The built-in compaction shortened the transcript.
    Compacted,
    /// Stored tool results were cut after an overflow.
    Truncated,
    /// Old tool results were pruned from the next request.
    Pruned,
    /// The host found the assembled context too large, and sent no request.
    TooLargeToSend,
    /// The scenario reached an `expect` step.
    Expectation,
    /// The gateway started again.
    Restarted { killed: bool },
    /// A persistent thread was given the assembled context.
    Projected { epoch: Option<String> },
    /// The thread was given only the end of that context, although all may have fitted the budget.
    ProjectionCut,
}

impl Trace {
    /// Returns the trace of a script in which nothing has happened.
    pub fn empty(host: HostId, script: Script, end: End) -> Self {
        Self {
            host,
            abilities: Abilities::default(),
            runtime: Runtime::Embedded,
            script,
            loaded: Loaded::default(),
            slot: String::new(),
            behind_bypass: false,
            events: Vec::new(),
            memory: None,
            end,
            control: None,
            twin: None,
            stored: Vec::new(),
            stored_bytes: None,
            stored_without_faults: Vec::new(),
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = (&Event, &Call)> {
        self.events.iter().filter_map(|event| match &event.kind {
            Kind::Call(call) => Some((event, &**call)),
            _ => None,
        })
    }

    /// Returns the call that an event is, or that caused it.
    pub fn call_at(&self, event: usize) -> Option<&Call> {
        match &self.events[event] {
            Event { kind: Kind::Call(call), .. } => Some(call),
            Event { caused_by, .. } => {
                let id = (*caused_by)?;
                self.calls().map(|(_, call)| call).find(|call| call.id == id)
            }
        }
    }

    /// Says whether the engine got any call besides those that even a rejected engine gets.
    pub fn used_engine(&self) -> bool {
        let idle = [Method::Factory, Method::Dispose, Method::Hook];
        self.calls().any(|(_, call)| !idle.contains(&call.method))
    }

    pub fn requests(&self) -> impl Iterator<Item = (&Event, &Request)> {
        self.events.iter().filter_map(|event| match &event.kind {
            Kind::Request(request) => Some((event, request)),
            _ => None,
        })
    }

    /// Returns how many turns ended in a reply.
    pub fn count_replies(&self) -> usize {
        let of_turns = self.events.iter().filter(|event| event.turn.is_some());
        of_turns.filter(|event| matches!(event.kind, Kind::Outcome { failed: false })).count()
    }

    /// Returns the events at which the user got an error in place of a reply, with their turns.
    pub fn failed_turns(&self) -> impl Iterator<Item = (usize, TurnId)> {
        let events = self.events.iter().enumerate();
        let failures =
            events.filter(|(_, event)| matches!(event.kind, Kind::Outcome { failed: true }));
        failures.filter_map(|(index, event)| Some((index, event.turn?)))
    }

    /// Returns [`Self::failed_turns`] without the turns that the scenario itself makes fail.
    pub fn lost_turns(&self) -> impl Iterator<Item = (usize, TurnId)> {
        self.failed_turns().filter(|(_, turn)| !self.script.turns[*turn].spec.is_staged_to_fail())
    }

    pub fn completions(&self) -> impl Iterator<Item = &Completion> {
        self.events.iter().filter_map(|event| match &event.kind {
            Kind::Completion(completion) => Some(completion),
            _ => None,
        })
    }

    /// Returns the faults that struck, with the indices of their events.
    pub fn strikes(&self) -> impl DoubleEndedIterator<Item = (usize, &Strike)> {
        self.events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
            Kind::Incident(Incident::Struck(strike)) => Some((index, strike)),
            _ => None,
        })
    }

    /// Returns what keeps this trace from being judged, if that is a gap in what ctxcheck knows of
    /// the host.
    pub fn unknown_host_behaviour(&self) -> Option<Refusal> {
        self.loaded.undecided().cloned().or_else(|| {
            self.incidents().find_map(|(_, incident)| match incident {
                Incident::Unknown { name } => Some(Refusal::unknown_name(name)),
                _ => None,
            })
        })
    }

    /// Returns the error that an event threw or left unhandled.
    pub fn error_at(&self, event: usize) -> Option<&Thrown> {
        match &self.events[event].kind {
            Kind::Call(call) if let Answer::Threw(error) = &call.answer => Some(error),
            Kind::Incident(Incident::Unhandled { error }) => Some(error),
            _ => None,
        }
    }

    pub fn incidents(&self) -> impl Iterator<Item = (&Event, &Incident)> {
        self.events.iter().filter_map(|event| match &event.kind {
            Kind::Incident(incident) => Some((event, incident)),
            _ => None,
        })
    }
}
