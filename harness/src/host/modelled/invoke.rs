//! Makes one call into the plugin, records it, and applies the host's timeout.

use std::collections::HashMap;
use std::time::Duration;

use super::flow::Flow;
use super::gateway::Gateway;
use super::instance::Lease;
use super::recorder::{Scope, Underway};
use crate::backend::Sleep;
use crate::contract::{Message, Method, Payload};
use crate::engine::Invocation;
use crate::trace::{Answer, Call, Edit, End, InstanceId};

const MEMORY_SECTION: &str =
    "## Memory\nLook in memory_search before you answer about earlier work.";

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
    Limited(Duration, Option<&'a Lease>),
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

impl Gateway {
    /// Makes one call and records it.
    pub async fn invoke(
        &self,
        scope: &Scope,
        instance: Option<InstanceId>,
        method: Method,
        params: Payload,
        mode: CallMode<'_>,
    ) -> Flow<CallOutcome> {
        let clock = self.process.backend.clock();
        let invocation = Invocation {
            id: self.process.next_id(),
            now: clock.tick(),
            instance,
            method,
            params,
            engine: (method == Method::Factory).then(|| self.slot()),
            memory: self.has_memory_plugin.get().then(|| MEMORY_SECTION.into()),
        };
        let (place, underway) = self.recorder.begin(invocation.id, scope);
        let (answered, on_answer) = tokio::sync::oneshot::channel();
        let answering = async {
            let reply = self.with_losses(method, self.process.driver.invoke(&invocation)).await;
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
        self.recorder.finish(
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

    async fn abort(&self, call: &Underway, abandoned: Option<&Lease>) -> (u64, Flow) {
        let at = self.process.backend.clock().tick();
        self.process.driver.abort(call.id);
        call.abort();
        match abandoned {
            Some(lease) => (at, Box::pin(self.dispose(&call.scope, lease)).await),
            None => (at, Ok(())),
        }
    }
}
