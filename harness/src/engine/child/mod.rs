//! Drives an engine in a process of its own: a plugin under the Node bridge, or an `--exec` command.

mod first_start;
pub mod frame;
mod installed;
mod link;
mod memory;
mod messages;
mod modules;
pub(crate) mod node;
pub(crate) mod output;
mod predecessor;
mod process;
mod program;
pub(super) mod question;
mod snapshot;
mod start;
mod threads;
mod timed;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use async_trait::async_trait;
use serde_json::{Value, json};

pub use self::installed::LoadingJudge;
use self::link::{Link, NoAnswer};
use self::messages::Request;
use self::predecessor::Predecessor;
use self::process::EngineProcess;
pub(super) use self::program::Program;
use self::start::{Started, Starter};
use self::timed::WatchedProcess;
use super::plugin::Attempt;
use super::time::Timekeeper;
use super::{
    ArmedFault, Callbacks, Coverage, Driver, DriverError, FunctionUse, Invocation, Launch, Reply,
    Stop,
};
use crate::scenario::FaultKind;
use crate::trace::{Answer, CallId, Edit, Incident, InstanceId, Loaded, Refusal};

pub(super) struct ChildDriver {
    launch: Launch,
    program: Program,
    predecessor: Predecessor,
    running: RefCell<Option<Rc<EngineProcess>>>,
    history: RefCell<FirstStart>,
    /// The coverage collected so far, including that of stopped processes.
    earlier: RefCell<Coverage>,
    functions: RefCell<Vec<FunctionUse>>,
    /// The fault with which the next process starts.
    fault: RefCell<Option<ArmedFault>>,
    watched: Rc<WatchedProcess>,
    timekeeper: Timekeeper,
}

/// The outcome of the first start.
#[derive(Clone)]
enum FirstStart {
    Unstarted,
    /// The attempt that worked, and the faults that it got past.
    Loaded(Attempt, Vec<Refusal>),
    /// The plugin was refused. A retry would fail in the same way, and may take a whole deadline.
    Refused(Box<Loaded>),
}

impl ChildDriver {
    pub fn new(launch: Launch, program: Program) -> Self {
        let (running, earlier, functions, fault) = Default::default();
        let watched = Rc::new(WatchedProcess::new(launch.deadline()));
        Self {
            timekeeper: Timekeeper::start(watched.clone(), launch.backend.clone()),
            watched,
            predecessor: Predecessor::of(&launch),
            launch,
            program,
            running,
            history: RefCell::new(FirstStart::Unstarted),
            earlier,
            functions,
            fault,
        }
    }

    fn running(&self) -> Option<Rc<EngineProcess>> {
        self.running.borrow().clone()
    }

    fn link(&self) -> Option<Rc<Link>> {
        self.running().map(|process| process.link.clone())
    }

    async fn call(
        &self,
        link: &Link,
        invocation: &Invocation,
    ) -> Result<(Answer, Vec<Edit>), NoAnswer> {
        let (method, call, deadline) =
            (invocation.method.name(), Some(invocation.id), self.launch.deadline());
        if !link.uses_references.get() {
            let outcome = link.request(method, &Request::whole(invocation), call, deadline).await?;
            return Ok((messages::plain_answer(outcome), Vec::new()));
        }
        let request = link.crossed.borrow_mut().request(invocation);
        let outcome = link.request(method, &request, call, deadline).await?;
        let answer = link.crossed.borrow().answer(invocation, outcome);
        answer.inspect_err(|how| link.close(how.clone())).map_err(NoAnswer::Lost)
    }

    /// Sends a request that is not an engine call. A missed deadline is reported as an incident.
    async fn control(&self, link: &Link, method: &str) -> Option<Value> {
        self.control_with(link, method, &json!({})).await
    }

    async fn control_with(&self, link: &Link, method: &str, params: &Value) -> Option<Value> {
        // Wakes the clock, so that it fires any timers that the request waits for.
        self.launch.backend.clock().tick();
        match link.request(method, params, None, self.launch.deadline()).await {
            Ok(outcome) => outcome.ok(),
            Err(NoAnswer::Stalled(deadline)) => {
                let how = format!("{} for {deadline:?} between calls", Incident::UNRESPONSIVE);
                link.host().incident(None, Incident::Exited { how });
                None
            }
            Err(NoAnswer::Lost(_)) => None,
        }
    }

    fn has_probes(&self) -> bool {
        self.launch.probes.is_some() && matches!(self.program, Program::Bridge(_))
    }

    async fn collect_coverage(&self) {
        let Some(link) = self.link().filter(|_| self.has_probes()) else { return };
        let taken = self.control(&link, "coverage").await.map(serde_json::from_value::<Coverage>);
        let Some(Ok(taken)) = taken else { return };
        let mut all = self.earlier.borrow_mut();
        all.operands.extend(taken.operands);
        all.hot.extend(taken.hot);
        all.trails.extend(taken.trails);
        all.visits = all.visits.saturating_add(taken.visits);
        if all.hits.is_empty() {
            all.hits = taken.hits;
            return;
        }
        let mut sums = BTreeMap::from_iter(all.hits.drain(..));
        for (counter, count) in taken.hits {
            let sum = sums.entry(counter).or_default();
            *sum = sum.saturating_add(count);
        }
        all.hits.extend(sums);
    }

    async fn collect_functions(&self) {
        let is_counted = self.launch.counts_functions && matches!(self.program, Program::Bridge(_));
        let Some(link) = self.link().filter(|_| is_counted) else { return };
        if let Some(Ok(taken)) =
            self.control(&link, "functions").await.map(serde_json::from_value::<Vec<_>>)
        {
            self.functions.borrow_mut().extend(taken);
        }
    }

    async fn shut_down(&self, link: &Link) {
        self.control(link, "shutdown").await;
        self.settle().await;
        if let Program::Bridge(_) = self.program {
            let left = self.control(link, "leftovers").await.unwrap_or_default();
            let [timers, children] =
                ["timers", "children"].map(|kind| left[kind].as_u64().unwrap_or(0) as u32);
            if timers + children > 0 {
                link.host().incident(None, Incident::Leftovers { timers, children });
            }
        }
    }
}

#[async_trait(?Send)]
impl Driver for ChildDriver {
    async fn start(&self, host: Rc<dyn Callbacks>) -> Result<Loaded, DriverError> {
        if let FirstStart::Refused(loaded) = &*self.history.borrow() {
            return Ok((**loaded).clone());
        }
        self.stop(Stop::Kill).await;
        let earlier = self.predecessor.for_next_start()?;
        let (program, launch) = earlier.unwrap_or((&self.program, &self.launch));
        let starter =
            Starter { program, launch, host, fault: self.fault.take(), watched: &self.watched };
        let history = self.history.borrow().clone();
        let Started { attempt, loaded, process: running } = match &history {
            FirstStart::Loaded(attempt, mended) if self.launch.predecessor.is_none() => {
                let mut again = starter.start(*attempt).await?;
                again.loaded.mended.clone_from(mended);
                again
            }
            _ => starter.start_first().await?,
        };
        if let FirstStart::Unstarted = history {
            self.history.replace(match running {
                Some(_) => FirstStart::Loaded(attempt, loaded.mended.clone()),
                None => FirstStart::Refused(loaded.clone().into()),
            });
        }
        self.launch.backend.flush();
        self.running.replace(running.map(Rc::new));
        Ok(loaded)
    }

    fn attach(&self, host: Rc<dyn Callbacks>) {
        if let Some(link) = self.link() {
            link.attach(host);
        }
    }

    fn is_running(&self) -> bool {
        self.link().is_some_and(|link| link.is_open())
    }

    async fn invoke(&self, invocation: &Invocation) -> Reply {
        let began = Instant::now();
        let called = match self.link() {
            Some(link) => self.call(&link, invocation).await,
            None => Err(NoAnswer::Lost("was not running".into())),
        };
        let (answer, edits) = called.unwrap_or_else(|silence| match silence {
            NoAnswer::Stalled(deadline) => (Answer::Stalled(deadline), Vec::new()),
            NoAnswer::Lost(how) => (Answer::Lost(how), Vec::new()),
        });
        let elapsed = began.elapsed();
        self.launch.backend.flush();
        Reply { answer, edits, elapsed }
    }

    fn abort(&self, call: CallId) {
        let Some(link) = self.link() else { return };
        if let Some(id) = link.request_of(call) {
            link.notify("abort", &json!({"id": id}));
        }
    }

    fn release(&self, instance: InstanceId) {
        if let (Program::Bridge(_), Some(link)) = (&self.program, self.link()) {
            link.notify("release", &json!({"instance": instance}));
        }
    }

    async fn settle(&self) {
        self.timekeeper.settle().await;
        self.launch.backend.flush();
    }

    fn arm(&self, fault: Option<ArmedFault>) {
        let is_shared = fault.as_ref().is_some_and(|it| it.kind == FaultKind::SecondProcess);
        self.watched.is_contended.set(is_shared);
        // A fault is meant for the build under test, so it waits for that one's start.
        let link = self.link().filter(|_| !self.predecessor.is_serving());
        match link.filter(|link| link.is_open() && link.is_bridge()) {
            Some(link) => link.notify("arm", &json!({ "fault": fault })),
            None => drop(self.fault.replace(fault)),
        }
    }

    async fn count_stored(&self, words: &[String]) -> Vec<u32> {
        let Some(link) = self.link().filter(|link| link.is_bridge()) else { return Vec::new() };
        let counts = self.control_with(&link, "census", &json!({ "words": words })).await;
        counts.and_then(|counts| serde_json::from_value(counts).ok()).unwrap_or_default()
    }

    fn memory(&self) -> Option<u64> {
        self.running()?.memory()
    }

    async fn coverage(&self) -> Option<Coverage> {
        self.collect_coverage().await;
        self.has_probes().then(|| self.earlier.take())
    }

    async fn functions(&self) -> Vec<FunctionUse> {
        self.stop(Stop::Kill).await;
        self.functions.take()
    }

    async fn announce_stop(&self) {
        if let (Program::Bridge(_), Some(link)) = (&self.program, self.link()) {
            self.control(&link, "stopping").await;
        }
    }

    async fn reload(&self) -> Option<Loaded> {
        let link = self.link().filter(|link| link.is_bridge())?;
        serde_json::from_value(self.control(&link, "reload").await?).ok()
    }

    async fn stop(&self, how: Stop) {
        let Some(process) = self.running() else { return };
        if how == Stop::Clean {
            self.shut_down(&process.link).await;
        }
        self.collect_coverage().await;
        self.collect_functions().await;
        process.kill().await;
        self.running.take();
    }
}
