//! One call into the plugin: its record, and the host's timeout.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::Flow;
use super::gateway::Gateway;
use super::lease::Lease;
use super::recorder::{Scope, Underway};
use crate::contract::{Message, Method, Payload};
use crate::engine::Invocation;
use crate::scenario::SummariserMode;
use crate::trace::{Answer, Call, Edit, End, InstanceId};

const MEMORY_SECTION: &str =
    "## Memory\nLook in memory_search before you answer about earlier work.";

/// Stands for the host's timeout of minutes, when the engine is busy with something of its own.
const TIMEOUT: Duration = Duration::from_millis(300);
/// How long a silent model keeps a call waiting. A timeout fires at the start of that wait.
const SILENCE: Duration = Duration::from_millis(1_600);
const POLL: Duration = Duration::from_millis(5);

/// What the host made of a call.
#[derive(Default)]
pub struct Heard {
    /// `None` if the call threw, timed out or was not made.
    pub result: Option<Payload>,
    pub threw: bool,
    edits: Vec<Edit>,
}

/// How a call is made.
#[derive(Clone, Copy)]
pub enum Manner<'a> {
    Plain,
    /// By a `call` step.
    Raw,
    /// The host's timeout fires unless the engine is quick. The host then gives up this instance.
    TimingOut(Option<&'a Lease>),
}

impl Heard {
    /// The host shares its message objects with the engine, so an edit in place changes them.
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
        manner: Manner<'_>,
    ) -> Flow<Heard> {
        let invocation = Invocation {
            id: self.process.next_id(),
            instance,
            method,
            params,
            engine: (method == Method::Factory).then(|| self.slot()),
            memory: self.has_memory_plugin.get().then(|| MEMORY_SECTION.into()),
        };
        let (place, underway) = self.recorder.begin(invocation.id, scope);
        let (answered, on_answer) = tokio::sync::oneshot::channel();
        let answering = async {
            let reply = self.despite_silence(self.process.driver.invoke(&invocation)).await;
            let _ = answered.send(());
            (reply, Instant::now())
        };
        let timing = async {
            let Manner::TimingOut(abandoned) = manner else { return None };
            tokio::select! {
                biased;
                _ = on_answer => None,
                () = self.timeout() => Some(self.abort(&underway, abandoned).await),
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
                after_abort: aborted
                    .as_ref()
                    .map(|(at, _)| answered_at.saturating_duration_since(*at)),
                raw: matches!(manner, Manner::Raw),
            },
        );
        aborted.map_or(Ok(()), |(_, disposal)| disposal)?;
        heard.map(|(result, threw)| Heard { result, threw, edits })
    }

    /// Ends as soon as the engine waits for a model that is slow or silent.
    pub async fn timeout(&self) {
        let began = Instant::now();
        let is_held = matches!(self.summariser.get(), SummariserMode::Never | SummariserMode::Slow);
        while began.elapsed() < TIMEOUT && !(is_held && self.process.backend.is_busy()) {
            sleep(POLL).await;
        }
    }

    async fn abort(&self, call: &Underway, abandoned: Option<&Lease>) -> (Instant, Flow) {
        let at = Instant::now();
        self.process.driver.abort(call.id);
        call.abort();
        match abandoned {
            Some(lease) => (at, Box::pin(self.dispose(&call.scope, lease)).await),
            None => (at, Ok(())),
        }
    }

    /// A model that the scenario has silenced answers in the end, or any engine would seem to hang.
    pub async fn despite_silence<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        if self.summariser.get() == SummariserMode::Never {
            if let Ok(done) = tokio::time::timeout(SILENCE, &mut work).await {
                return done;
            }
            self.process.backend.set_summariser(SummariserMode::Good);
        }
        work.await
    }
}
