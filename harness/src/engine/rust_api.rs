//! The interface of an engine that is written in Rust.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::watch;

use super::{Callbacks, Invocation, Scratch};
use crate::contract::{Method, Payload};
use crate::trace::{CallId, CallbackName};

/// A context engine. Parameters and results are OpenClaw's, as JSON.
///
/// It runs on the checker's own thread. A panic counts as a thrown error, and a future that never
/// completes counts as a stall. Nothing can interrupt an endless loop.
pub trait Engine: 'static {
    /// Returns the engine's `info`: its `id` and `name`, `ownsCompaction`, and so on.
    fn info(&self) -> Value;

    /// Returns the engine's methods. A host requires `Ingest`, `Assemble` and `Compact`.
    fn methods(&self) -> &[Method];

    /// Runs one method. An `Err` counts as a thrown error.
    fn call(
        &self,
        method: Method,
        params: Value,
        host: &Host,
    ) -> impl Future<Output = Result<Value, String>>;
}

/// What an [`Engine`] can ask of the host during one call.
pub struct Host {
    pub(super) callbacks: Rc<dyn Callbacks>,
    pub(super) call: CallId,
    pub(super) scratch: Rc<Scratch>,
    pub(super) aborted: watch::Receiver<bool>,
}

impl Host {
    /// Calls the host's `delegateCompactionToRuntime`.
    pub async fn delegate_compaction(&self, params: Value) -> Result<Value, String> {
        self.ask(CallbackName::Delegate, params).await
    }

    /// Calls the host's `llm.complete`.
    pub async fn complete(&self, params: Value) -> Result<Value, String> {
        self.ask(CallbackName::Complete, params).await
    }

    /// Calls the host's `readVisibleSessionTranscriptMessageEntries`.
    pub async fn read_transcript(&self, params: Value) -> Result<Value, String> {
        self.ask(CallbackName::Read, params).await
    }

    /// Returns a folder whose contents survive a restart.
    pub fn state_folder(&self) -> &Path {
        self.scratch.state()
    }

    /// Waits until the host aborts this call.
    pub async fn aborted(&self) {
        let _ = self.aborted.clone().wait_for(|is_aborted| *is_aborted).await;
    }

    async fn ask(&self, name: CallbackName, params: Value) -> Result<Value, String> {
        self.callbacks.answer(Some(self.call), name, params).await
    }
}

/// A type-erased [`Engine`]. It takes and returns shared messages, so they need not be copied.
#[async_trait(?Send)]
pub(super) trait Instance {
    fn describe(&self) -> (Value, &[Method]);

    async fn serve(&self, invocation: &Invocation, host: &Host) -> Result<Payload, String>;
}

#[async_trait(?Send)]
impl<E: Engine> Instance for E {
    fn describe(&self) -> (Value, &[Method]) {
        (self.info(), self.methods())
    }

    async fn serve(&self, invocation: &Invocation, host: &Host) -> Result<Payload, String> {
        self.call(invocation.method, invocation.params.to_value(), host).await.map(Payload::new)
    }
}

pub(super) type Factory = Arc<dyn Fn(&Value) -> Rc<dyn Instance> + Send + Sync>;

pub(super) fn factory<E: Engine>(make: impl Fn(&Value) -> E + Send + Sync + 'static) -> Factory {
    Arc::new(move |params| Rc::new(make(params)))
}
