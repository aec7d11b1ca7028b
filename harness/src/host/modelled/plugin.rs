//! The calls into the plugin: each is recorded, and meets the host's timeout and any armed fault.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;

use super::environment::Environment;
use super::fault_state::FaultState;
use super::flow::Flow;
use super::recorder::{RunningCall, Scope};
use crate::backend::Sleep;
use crate::contract::{Edge, Marker, Message, Method, Payload};
use crate::engine::Invocation;
use crate::scenario::Fault;
use crate::trace::{Answer, Call, Edit, End, InstanceId, Strike};

const MEMORY_SECTION: &str =
    "## Memory\nLook in memory_search before you answer about earlier work.";

pub struct Plugin {
    pub env: Rc<Environment>,
    pub faults: FaultState,
}

/// The outcome of a call, as the host sees it.
#[derive(Default)]
pub struct CallOutcome {
    /// The returned value. `None` if the call threw, timed out or was not made.
    pub result: Option<Payload>,
    pub threw: bool,
    edits: Vec<Edit>,
}

/// How a call is made.
#[derive(Clone, Copy)]
pub enum CallMode<'a> {
    Plain,
    /// The call comes from a scenario's `call` step.
    Raw,
    /// The host aborts the call after this much virtual time, and then disposes of the instance, if
    /// one is given.
    Limited(Duration, Option<&'a dyn Dispose>),
}

/// An instance that the host may give up while one of its calls is running.
#[async_trait(?Send)]
pub trait Dispose {
    async fn dispose(&self, scope: &Scope) -> Flow;
}

impl CallOutcome {
    /// Applies the engine's in-place edits to `messages`. The host shares its message objects with
    /// the engine, so such edits change them.
    pub fn apply_edits(&self, messages: &mut [Message]) {
        if self.edits.is_empty() {
            return;
        }
        let edits: HashMap<_, _> =
            self.edits.iter().map(|edit| (edit.before.id(), &edit.after)).collect();
        for message in messages {
            if let Some(after) = edits.get(&message.id()) {
                *message = (*after).clone();
            }
        }
    }
}

impl Plugin {
    pub fn new(env: Rc<Environment>) -> Self {
        Self { env, faults: FaultState::default() }
    }

    /// Makes one call and records it.
    pub async fn invoke(
        &self,
        scope: &Scope,
        instance: Option<InstanceId>,
        method: Method,
        params: Payload,
        mode: CallMode<'_>,
    ) -> Flow<CallOutcome> {
        let clock = self.env.process.backend.clock();
        let invocation = Invocation {
            id: self.env.process.next_id(),
            now: clock.tick(),
            instance,
            method,
            params,
            engine: (method == Method::Factory).then(|| self.env.slot()),
            memory: self.env.has_memory_plugin.get().then(|| MEMORY_SECTION.into()),
        };
        let (place, underway) = self.env.recorder.begin(invocation.id, scope);
        let (answered, on_answer) = tokio::sync::oneshot::channel();
        let answering = async {
            let reply = self.with_losses(method, self.env.process.driver.invoke(&invocation)).await;
            let _ = answered.send(());
            (reply, clock.now())
        };
        let timing = async {
            let CallMode::Limited(limit, abandoned) = mode else { return None };
            tokio::select! {
                biased;
                _ = on_answer => None,
                () = clock.sleep(Sleep::Timeout, limit) => Some(self.abort(&underway, abandoned).await),
            }
        };
        let ((reply, answered_at), aborted) = tokio::join!(answering, timing);

        let is_heard = aborted.is_none();
        let heard = match &reply.answer {
            Answer::Returned(result) => Ok((is_heard.then(|| result.clone()), false)),
            Answer::Threw(_) => Ok((None, is_heard)),
            Answer::Stalled(_) | Answer::Lost(_) => Err(End::EngineLost),
        };
        let edits = reply.edits.clone();
        self.env.recorder.finish(
            place,
            Call {
                id: invocation.id,
                instance,
                method,
                params: invocation.params,
                answer: reply.answer,
                edits: reply.edits,
                elapsed: reply.elapsed,
                waited: Duration::from_millis(answered_at - invocation.now),
                after_abort: aborted
                    .as_ref()
                    .map(|(at, _)| Duration::from_millis(answered_at.saturating_sub(*at))),
                raw: matches!(mode, CallMode::Raw),
            },
        );
        aborted.map_or(Ok(()), |(_, disposal)| disposal)?;
        heard.map(|(result, threw)| CallOutcome { result, threw, edits })
    }

    async fn abort(&self, call: &RunningCall, abandoned: Option<&dyn Dispose>) -> (u64, Flow) {
        let at = self.env.process.backend.clock().tick();
        self.env.process.driver.abort(call.id);
        call.abort();
        match abandoned {
            Some(instance) => (at, instance.dispose(&call.scope).await),
            None => (at, Ok(())),
        }
    }

    /// Makes a call, and loses one of its requests to a service if the armed fault requires that.
    async fn with_losses<T>(&self, method: Method, call: impl Future<Output = T>) -> T {
        let applies = |it: &Fault| it.is.needs_service() && it.method.is_none_or(|it| it == method);
        let Some(fault) = self.faults.armed().filter(applies) else { return call.await };
        let at = fault.at.unwrap_or_else(|| self.faults.struck_places(fault).len() as u32 + 1);
        let earlier = self.faults.strike_count();
        // The host retries a failed commit before it sends the turn's own, and the retry must
        // succeed.
        if !self.faults.take_exemption() {
            self.env.process.backend.arm(Some((fault.is, at)));
        }
        let answer = call.await;
        self.env.process.backend.arm(None);
        if self.faults.strike_count() > earlier {
            self.faults.exempt_next_call();
        }
        answer
    }

    pub fn note_strike(&self, strike: &Strike) {
        self.faults.record_strike(&strike.place);
        self.env.process.is_damaged.set(true);
    }

    /// Counts the copies of each marked text that the plugin has stored.
    pub async fn count_stored(&self) -> Vec<u32> {
        let marker = |index| Marker { nonce: self.env.script.nonce, index };
        let words = (0..self.env.script.blocks.len() as u32).map(|it| marker(it).word(Edge::Start));
        self.env.process.driver.count_stored(&Vec::from_iter(words)).await
    }
}
