//! Engines that run in our own process: the host's legacy engine, and any written in Rust.

mod legacy;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use futures_util::FutureExt;
use serde_json::json;
use tokio::sync::watch;

use self::legacy::Legacy;
use super::rust_api::{Factory, Host, Instance};
use super::time::{Activity, Timed, Timekeeper};
use super::{Callbacks, Coverage, Driver, DriverError, Invocation, Launch, Reply, Stop};
use crate::contract::{Method, Payload, js};
use crate::trace::{Answer, CallId, InstanceId, Loaded, Thrown};

pub(super) struct NativeDriver {
    launch: Launch,
    factory: Factory,
    host: RefCell<Option<Rc<dyn Callbacks>>>,
    is_running: Cell<bool>,
    instances: RefCell<HashMap<Option<InstanceId>, Rc<dyn Instance>>>,
    signals: Rc<Signals>,
    timekeeper: Timekeeper,
}

/// The abort signal of each call that is under way.
type Signals = RefCell<HashMap<CallId, watch::Sender<bool>>>;

/// An engine in our own process keeps real time, and may wait for anything.
#[async_trait(?Send)]
impl Timed for Signals {
    fn is_in_call(&self) -> bool {
        !self.borrow().is_empty()
    }

    async fn activity(&self, _: usize) -> Activity {
        Activity { listens: true, ..Activity::default() }
    }

    fn advance(&self, _: u64) {}
}

impl NativeDriver {
    pub fn new(launch: Launch, factory: Factory) -> Self {
        let (host, is_running, instances) = Default::default();
        let signals = Rc::<Signals>::default();
        let timekeeper = Timekeeper::start(signals.clone(), launch.backend.clone());
        Self { launch, factory, host, is_running, instances, signals, timekeeper }
    }

    pub fn legacy(launch: Launch) -> Self {
        let legacy = Legacy::default();
        Self::new(launch, Arc::new(move |_| Rc::new(legacy.clone())))
    }

    async fn serve(&self, invocation: &Invocation, host: &Host) -> Result<Payload, String> {
        let method = invocation.method;
        if method == Method::Factory {
            let mut params = invocation.params.to_value();
            if let Some(config) = params.get_mut("config") {
                let options = self.launch.options().map_err(|cause| cause.to_string())?;
                *config = self.launch.host_config(&options);
            }
            let instance = (self.factory)(&params);
            self.instances.borrow_mut().insert(invocation.instance, instance.clone());
            let (info, methods) = instance.describe();
            return Ok(Payload::new(json!({"info": info, "methods": methods})));
        }
        let instance = self.instances.borrow().get(&invocation.instance).cloned();
        match instance {
            Some(instance) => instance.serve(invocation, host).await,
            None if method == Method::Hook => Ok(Payload::new(json!([]))),
            None => Ok(Payload::new(js::undefined())),
        }
    }
}

#[async_trait(?Send)]
impl Driver for NativeDriver {
    async fn start(&self, host: Rc<dyn Callbacks>) -> Result<Loaded, DriverError> {
        self.attach(host);
        self.is_running.set(true);
        let plugin_id = self.launch.target.name().to_owned();
        Ok(Loaded { engines: vec![plugin_id.clone()], plugin_id, ..Loaded::default() })
    }

    fn attach(&self, host: Rc<dyn Callbacks>) {
        self.host.replace(Some(host));
        self.instances.take();
    }

    fn is_running(&self) -> bool {
        self.is_running.get()
    }

    async fn invoke(&self, invocation: &Invocation) -> Reply {
        let began = Instant::now();
        let reply = |answer| Reply { answer, edits: Vec::new(), elapsed: began.elapsed() };
        let Some(callbacks) = self.host.borrow().clone().filter(|_| self.is_running()) else {
            return reply(Answer::Lost("was not running".into()));
        };
        let (signal, aborted) = watch::channel(false);
        self.signals.borrow_mut().insert(invocation.id, signal);
        let host =
            Host { callbacks, call: invocation.id, scratch: self.launch.scratch.clone(), aborted };
        let deadline = self.launch.deadline();
        let served = AssertUnwindSafe(self.serve(invocation, &host)).catch_unwind();
        let served = tokio::time::timeout(deadline, served).await;
        self.signals.borrow_mut().remove(&invocation.id);
        let threw = |name: &str, message| {
            Answer::Threw(Thrown { name: name.into(), message, ..Thrown::default() })
        };
        reply(match served {
            Ok(Ok(Ok(result))) => Answer::Returned(result),
            Ok(Ok(Err(message))) => threw("Error", message),
            Ok(Err(panic)) => {
                let text = panic.downcast_ref::<&str>().map(|text| (*text).to_owned());
                threw("panic", text.or_else(|| panic.downcast_ref().cloned()).unwrap_or_default())
            }
            Err(_) => {
                self.stop(Stop::Kill).await;
                Answer::Stalled(deadline)
            }
        })
    }

    fn abort(&self, call: CallId) {
        if let Some(signal) = self.signals.borrow().get(&call) {
            signal.send_replace(true);
        }
    }

    fn release(&self, _: InstanceId) {}

    async fn settle(&self) {
        self.timekeeper.settle().await;
    }

    fn memory(&self) -> Option<u64> {
        None
    }

    async fn coverage(&self) -> Option<Coverage> {
        None
    }

    async fn announce_stop(&self) {}

    async fn stop(&self, _: Stop) {
        self.is_running.set(false);
        self.instances.take();
    }
}
