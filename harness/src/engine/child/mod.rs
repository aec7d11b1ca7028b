//! Drives an engine in a process of its own: a plugin under the Node bridge, or an `--exec` command.

pub mod frame;
mod link;
mod memory;
mod messages;
mod modules;
pub(crate) mod node;
pub(crate) mod output;
mod process;
mod program;
mod start;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde_json::{Value, json};

use self::link::{Link, Silence};
use self::messages::Request;
use self::process::Process;
pub(super) use self::program::Program;
use super::{
    Callbacks, Coverage, Driver, DriverError, FunctionUse, Invocation, Launch, Reply, Stop,
};
use crate::trace::{Answer, CallId, Edit, Incident, InstanceId, Loaded};

/// How long `settle` waits for work that may never end.
const SETTLE_LIMIT: Duration = Duration::from_secs(2);
/// Once that has not been enough so many times in a row, the work is taken to be a polling loop.
const MAX_OVERRUNS: u8 = 3;
const POLLING_LIMIT: Duration = Duration::from_millis(20);
const SETTLE_PAUSE: Duration = Duration::from_millis(1);

pub(super) struct ChildDriver {
    launch: Launch,
    program: Program,
    running: RefCell<Option<Rc<Running>>>,
    history: RefCell<History>,
    /// What processes that have been stopped had covered.
    earlier: RefCell<Coverage>,
    functions: RefCell<Vec<FunctionUse>>,
    overruns: Cell<u8>,
}

struct Running {
    process: Process,
    can_settle: bool,
}

/// What came of the first start.
enum History {
    Unstarted,
    Loaded,
    /// It would only happen again, and may take a whole deadline.
    Refused(Box<Loaded>),
}

impl ChildDriver {
    pub fn new(launch: Launch, program: Program) -> Self {
        let (running, earlier, functions, overruns) = Default::default();
        Self {
            launch,
            program,
            running,
            history: RefCell::new(History::Unstarted),
            earlier,
            functions,
            overruns,
        }
    }

    fn running(&self) -> Option<Rc<Running>> {
        self.running.borrow().clone()
    }

    fn link(&self) -> Option<Rc<Link>> {
        self.running().map(|running| running.process.link.clone())
    }

    async fn call(
        &self,
        link: &Link,
        invocation: &Invocation,
    ) -> Result<(Answer, Vec<Edit>), Silence> {
        let (method, call, deadline) =
            (invocation.method.name(), Some(invocation.id), self.launch.deadline());
        if !link.uses_references.get() {
            let outcome = link.request(method, &Request::whole(invocation), call, deadline).await?;
            return Ok((messages::plain_answer(outcome), Vec::new()));
        }
        let request = link.crossed.borrow_mut().request(invocation);
        let outcome = link.request(method, &request, call, deadline).await?;
        let answer = link.crossed.borrow().answer(invocation, outcome);
        answer.inspect_err(|how| link.close(how.clone())).map_err(Silence::Lost)
    }

    /// Sends a request that is no engine call. A missed deadline is reported as an incident.
    async fn control(&self, link: &Link, method: &str) -> Option<Value> {
        match link.request(method, &json!({}), None, self.launch.deadline()).await {
            Ok(outcome) => outcome.ok(),
            Err(Silence::Stalled(deadline)) => {
                let how = format!("{} for {deadline:?} between calls", Incident::UNRESPONSIVE);
                link.host().incident(None, Incident::Exited { how });
                None
            }
            Err(Silence::Lost(_)) => None,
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
        if let History::Refused(loaded) = &*self.history.borrow() {
            return Ok((**loaded).clone());
        }
        self.stop(Stop::Kill).await;
        let (loaded, running) = start::start(&self.program, &self.launch, host).await?;
        let mut history = self.history.borrow_mut();
        if let History::Unstarted = *history {
            *history = if running.is_some() {
                History::Loaded
            } else {
                History::Refused(loaded.clone().into())
            };
        }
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
            None => Err(Silence::Lost("was not running".into())),
        };
        let (answer, edits) = called.unwrap_or_else(|silence| match silence {
            Silence::Stalled(deadline) => (Answer::Stalled(deadline), Vec::new()),
            Silence::Lost(how) => (Answer::Lost(how), Vec::new()),
        });
        Reply { answer, edits, elapsed: began.elapsed() }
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
        let Some(running) = self.running() else { return };
        let (link, began) = (&running.process.link, Instant::now());
        while link.is_open() && !self.launch.backend.is_held() {
            // What ends while the process is being asked may give it more to do.
            let is_awaiting = || self.launch.backend.is_busy() || link.awaits_host();
            let was_awaiting = is_awaiting();
            let state = match running.can_settle {
                true => self.control(link, "settle").await.unwrap_or_default(),
                false => Value::Null,
            };
            if !(was_awaiting || state["busy"] == true || is_awaiting()) {
                return self.overruns.set(0);
            }
            // The bridge itself tells a deferred write from a polling timer.
            let is_polling = self.overruns.get() >= MAX_OVERRUNS && state["deferred"] != true;
            if began.elapsed() >= if is_polling { POLLING_LIMIT } else { SETTLE_LIMIT } {
                return self.overruns.update(|count| count.saturating_add(1));
            }
            tokio::time::sleep(SETTLE_PAUSE).await;
        }
    }

    fn memory(&self) -> Option<u64> {
        self.running()?.process.memory()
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

    async fn stop(&self, how: Stop) {
        let Some(running) = self.running() else { return };
        if how == Stop::Clean {
            self.shut_down(&running.process.link).await;
        }
        self.collect_coverage().await;
        self.collect_functions().await;
        running.process.kill().await;
        self.running.take();
    }
}
