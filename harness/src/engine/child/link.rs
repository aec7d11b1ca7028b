//! The connection to one engine process, from its start to its end.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::frame::{self, Frame, METHOD_NOT_FOUND, Outcome, THREW, TOO_LARGE};
use super::messages::SentMessages;
use super::modules::Modules;
use super::output::Output;
use crate::confine::Group;
use crate::contract::js;
use crate::engine::Callbacks;
use crate::trace::{CallId, CallbackName, Incident};

/// How often a deadline may be extended while modules load, since a large plugin loads slowly.
const MAX_EXTENSIONS: u32 = 2;
const SETTLE: &str = "settle";

/// Why a request got no answer.
#[derive(Debug, Clone)]
pub enum NoAnswer {
    Stalled(Duration),
    /// What the process did, as a phrase that follows "it".
    Lost(String),
}

struct Pending {
    call: Option<CallId>,
    /// Whether the request only asks what the process is doing.
    is_probe: bool,
    answer: oneshot::Sender<Outcome>,
}

/// The state shared by the driver and the tasks that serve the process.
pub struct Link {
    host: RefCell<Rc<dyn Callbacks>>,
    to_process: mpsc::UnboundedSender<Vec<u8>>,
    /// The handler of the bridge's module requests, and the channel for its answers.
    modules: Option<(Modules, mpsc::UnboundedSender<Vec<u8>>)>,
    group: RefCell<Option<Group>>,
    last_id: Cell<u64>,
    pending: RefCell<HashMap<u64, Pending>>,
    /// The call that each request of this scenario carried, answered or not.
    calls: RefCell<HashMap<u64, CallId>>,
    /// Requests up to this one belong to an earlier scenario.
    forgotten: Cell<u64>,
    open_callbacks: Cell<usize>,
    last_module: Cell<Option<Instant>>,
    end: RefCell<Option<String>>,
    /// How many requests and answers have been exchanged, not counting `settle`.
    frames: Cell<u64>,
    /// Whether the bridge has started, and goes on to load the plugin.
    pub is_bridge_ready: Cell<bool>,
    pub can_settle: Cell<bool>,
    pub uses_references: Cell<bool>,
    pub crossed: RefCell<SentMessages>,
    pub output: RefCell<Output>,
}

impl Link {
    pub fn new(
        host: Rc<dyn Callbacks>,
        group: Group,
        output: Output,
        to_process: mpsc::UnboundedSender<Vec<u8>>,
        modules: Option<(Modules, mpsc::UnboundedSender<Vec<u8>>)>,
    ) -> Self {
        Self {
            host: RefCell::new(host),
            to_process,
            frames: Cell::default(),
            is_bridge_ready: Cell::default(),
            can_settle: modules.is_some().into(),
            modules,
            group: RefCell::new(Some(group)),
            last_id: Cell::default(),
            pending: RefCell::default(),
            calls: RefCell::default(),
            forgotten: Cell::default(),
            open_callbacks: Cell::default(),
            last_module: Cell::default(),
            end: RefCell::default(),
            uses_references: Cell::default(),
            crossed: RefCell::default(),
            output: RefCell::new(output),
        }
    }

    pub fn host(&self) -> Rc<dyn Callbacks> {
        self.host.borrow().clone()
    }

    pub fn attach(&self, host: Rc<dyn Callbacks>) {
        let seed = host.seed();
        self.host.replace(host);
        self.forgotten.set(self.last_id.get());
        self.calls.take();
        self.crossed.take();
        self.output.borrow_mut().reset();
        self.notify("forget", &json!({ "seed": seed }));
    }

    pub fn is_open(&self) -> bool {
        self.end.borrow().is_none()
    }

    pub fn is_bridge(&self) -> bool {
        self.modules.is_some()
    }

    pub fn is_starting(&self) -> bool {
        self.pending.borrow().contains_key(&1)
    }

    /// Says whether the host is waiting for an answer to any request other than `settle`.
    pub fn is_awaited(&self) -> bool {
        self.open_calls() > 0
    }

    /// Counts the unanswered requests other than `settle`.
    pub fn open_calls(&self) -> usize {
        self.pending.borrow().values().filter(|pending| !pending.is_probe).count()
    }

    pub fn open_callbacks(&self) -> usize {
        self.open_callbacks.get()
    }

    pub fn frames(&self) -> u64 {
        self.frames.get()
    }

    /// Sends `settle`. Returns `None` if the process misses the deadline.
    pub async fn ask_activity(&self, held: usize, deadline: Duration) -> Option<Value> {
        match self.request(SETTLE, &json!({ "held": held }), None, deadline).await {
            Ok(Ok(answer)) => Some(answer),
            Ok(Err(_)) | Err(NoAnswer::Lost(_)) => Some(Value::Null),
            Err(NoAnswer::Stalled(_)) => None,
        }
    }

    pub fn notify(&self, method: &str, params: &Value) {
        let _ = self.to_process.send(frame::request(None, method, params));
    }

    /// Sends a request and waits for the answer. Kills the process if it misses the deadline.
    pub async fn request(
        &self,
        method: &str,
        params: &impl Serialize,
        call: Option<CallId>,
        deadline: Duration,
    ) -> Result<Outcome, NoAnswer> {
        let (answer, mut answered) = oneshot::channel();
        if self.is_open() {
            let id = self.last_id.get() + 1;
            self.last_id.set(id);
            let is_probe = method == SETTLE;
            self.frames.update(|count| count + u64::from(!is_probe));
            self.pending.borrow_mut().insert(id, Pending { call, is_probe, answer });
            self.calls.borrow_mut().extend(call.map(|call| (id, call)));
            let _ = self.to_process.send(frame::request(Some(id), method, params));
        } else {
            drop(answer);
        }
        let mut outcome = timeout(deadline, &mut answered).await;
        for _ in 0..MAX_EXTENSIONS {
            let rest = self.last_module.get().and_then(|at| deadline.checked_sub(at.elapsed()));
            let Some(rest) = rest.filter(|_| outcome.is_err()) else { break };
            outcome = timeout(rest, &mut answered).await;
        }
        match outcome {
            Ok(Ok(outcome)) => Ok(outcome),
            Ok(Err(_)) => Err(NoAnswer::Lost(self.end.borrow().clone().unwrap_or_default())),
            Err(_) => {
                self.close(format!("was killed when {method} missed its deadline"));
                Err(NoAnswer::Stalled(deadline))
            }
        }
    }

    /// Returns the id of the pending request that carries a call.
    pub fn request_of(&self, call: CallId) -> Option<u64> {
        self.pending.borrow().iter().find(|(_, it)| it.call == Some(call)).map(|(id, _)| *id)
    }

    /// Kills the process, for a reason that the host already knows. Pending requests then fail.
    pub fn close(&self, how: String) {
        self.end.borrow_mut().get_or_insert(how);
        self.group.take();
        self.pending.take();
    }

    /// Handles an unexpected exit. Reports it on the running call, or else as an incident.
    pub fn handle_exit(&self, how: String) {
        let is_awaited = |it: &Pending| it.call.is_some() && !it.answer.is_closed();
        if self.is_open() && !self.is_starting() && !self.pending.borrow().values().any(is_awaited)
        {
            self.host().incident(None, Incident::Exited { how: how.clone() });
        }
        self.close(how);
    }

    /// Records what the process printed.
    pub fn log(&self, text: &str) {
        self.output.borrow_mut().write(text, self.newest_open_call(), &*self.host());
    }

    /// Returns the call that a frame names in `during`. The bridge always sends that field, with
    /// null for no call. Another program may omit it, and the newest open call is then used.
    fn cause_of(&self, params: &Value) -> Option<CallId> {
        match params.get("during") {
            Some(request) => self.calls.borrow().get(&request.as_u64()?).copied(),
            None => self.newest_open_call(),
        }
    }

    fn newest_open_call(&self) -> Option<CallId> {
        self.pending.borrow().values().filter_map(|pending| pending.call).max()
    }

    /// Handles one line from the process. An `Err` says how the process broke the protocol.
    pub fn receive(self: &Rc<Self>, line: &[u8]) -> Result<(), String> {
        match Frame::parse(line)? {
            Frame::Response { id, outcome } => self.resolve(&id, outcome),
            Frame::Request { id: Some(id), method, params } => {
                self.serve(id, &method, params);
                Ok(())
            }
            Frame::Request { id: None, method, params } => {
                self.handle_notification(&method, params);
                Ok(())
            }
        }
    }

    fn resolve(&self, id: &Value, mut outcome: Outcome) -> Result<(), String> {
        if outcome.as_ref().is_err_and(|failure| failure.code == TOO_LARGE) {
            return Err(too_large());
        }
        let number = id.as_u64().unwrap_or_default();
        let Some(pending) = self.pending.borrow_mut().remove(&number) else {
            return Err(format!(
                "answered with the id {}, which no open request has",
                js::describe(id)
            ));
        };
        self.frames.update(|count| count + u64::from(!pending.is_probe));
        if self.uses_references.get() && number > self.forgotten.get() {
            self.crossed.borrow_mut().define(&mut outcome);
        }
        let _ = pending.answer.send(outcome);
        Ok(())
    }

    fn handle_notification(&self, method: &str, params: Value) {
        let (caused_by, host) = (self.cause_of(&params), self.host());
        match method {
            "log" => {
                let text = js::text(&params["text"]).unwrap_or_default();
                self.output.borrow_mut().write(text, caused_by, &*host);
            }
            "incident" => {
                if let Ok(incident) = serde_json::from_value(params) {
                    host.incident(caused_by, incident);
                }
            }
            "ready" => self.is_bridge_ready.set(true),
            "detached" if self.modules.is_some() => {
                let leader = params["pid"].as_i64().and_then(|pid| pid.try_into().ok());
                if let Some(group) = &*self.group.borrow() {
                    group.detached.update(leader);
                }
            }
            _ => {}
        }
    }

    fn serve(self: &Rc<Self>, id: Value, method: &str, mut params: Value) {
        if let (Some((modules, answers)), Some(method)) =
            (&self.modules, method.strip_prefix("module."))
        {
            let _ = answers.send(frame::response(id, Ok(modules.answer(method, &params))));
            if method == "load" {
                self.last_module.set(Some(Instant::now()));
            }
            return;
        }
        if let (Some((_, answers)), "gate") = (&self.modules, method) {
            let (answers, host) = (answers.clone(), self.host());
            tokio::task::spawn_local(async move {
                host.gate().await;
                let _ = answers.send(frame::response(id, Ok(Value::Null)));
            });
            return;
        }
        let Ok(name) = serde_json::from_value::<CallbackName>(method.into()) else {
            let failure = (METHOD_NOT_FOUND, format!("the host has no method {method:?}"));
            let _ = self.to_process.send(frame::response(id, Err(failure)));
            return;
        };
        let caused_by = self.cause_of(&params);
        let params = params.get_mut("params").map_or_else(js::undefined, Value::take);
        let (link, host) = (Rc::downgrade(self), self.host());
        let to_process = self.to_process.clone();
        self.open_callbacks.update(|open| open + 1);
        self.frames.update(|count| count + 1);
        tokio::task::spawn_local(async move {
            tokio::select! {
                biased;
                answer = host.answer(caused_by, name, params) => {
                    let _ = to_process.send(frame::response(id, answer.map_err(|text| (THREW, text))));
                }
                () = to_process.closed() => {}
            }
            if let Some(link) = link.upgrade() {
                link.open_callbacks.update(|open| open - 1);
                link.frames.update(|count| count + 1);
            }
        });
    }
}

pub fn too_large() -> String {
    format!("answered with more than the limit of {} MiB", frame::MAX_BYTES >> 20)
}
