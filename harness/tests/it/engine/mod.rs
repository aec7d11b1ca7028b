//! The drivers, against small plugins that each test writes.

mod command;
#[cfg(target_os = "linux")]
mod confinement;
mod disturbances;
mod exec;
mod faults;
mod finding;
mod guard;
mod loading;
mod wire;

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use ctxcheck::backend::{Backend, Clock};
use ctxcheck::config::Config;
use ctxcheck::contract::{Message, Method, Payload, Release};
use ctxcheck::engine::{
    self, Callbacks, Driver, DriverError, Invocation, Launch, Reply, Scratch, Target,
};
use ctxcheck::trace::{Answer, CallId, CallbackName, Incident, Loaded};
use serde_json::{Value, json};
use tempfile::TempDir;

const MANIFEST: &str =
    r#"{"id": "p", "kind": "context-engine", "configSchema": {"type": "object"}}"#;

/// A plugin's folder, with a space and Hangul in its path.
struct Files(TempDir);

impl Files {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("my 엔진 ").tempdir().unwrap());
        folder.write("openclaw.plugin.json", MANIFEST);
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// A plugin whose module starts with `top`, and whose engine has these members.
    fn engine(top: &str, members: &str) -> Self {
        Self::new(&[("index.mjs", &module(top, members))])
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn target(&self) -> Target {
        find(self.0.path()).unwrap()
    }
}

fn find(path: &Path) -> Result<Target, DriverError> {
    Target::find(path.to_str().unwrap())
}

fn module(top: &str, members: &str) -> String {
    format!(
        "{top}\nexport default (api) => {{ api.registerContextEngine('p', () => ({{
            info: {{ id: 'p', name: 'P' }}, ingest() {{}}, compact() {{}},
            assemble: ({{ messages }}) => ({{ messages, estimatedTokens: 0 }}), {members} }})); }};"
    )
}

/// A host that notes what it is told, and answers a callback with its parameters.
#[derive(Default)]
struct Ear {
    logs: RefCell<Vec<String>>,
    incidents: RefCell<Vec<Incident>>,
    callbacks: RefCell<Vec<(Option<CallId>, CallbackName)>>,
}

#[async_trait(?Send)]
impl Callbacks for Ear {
    async fn answer(
        &self,
        during: Option<CallId>,
        name: CallbackName,
        params: Value,
    ) -> Result<Value, String> {
        self.callbacks.borrow_mut().push((during, name));
        if params["hang"] == true {
            std::future::pending::<()>().await;
        }
        params["fail"].as_str().map_or(Ok(params.clone()), |message| Err(message.into()))
    }

    fn log(&self, _: Option<CallId>, line: String) {
        self.logs.borrow_mut().push(line);
    }

    fn incident(&self, _: Option<CallId>, incident: Incident) {
        self.incidents.borrow_mut().push(incident);
    }
}

struct Rig {
    driver: Rc<dyn Driver>,
    ear: Rc<Ear>,
    scratch: Rc<Scratch>,
    backend: Rc<Backend>,
    last_call: Cell<CallId>,
}

impl Rig {
    async fn on(target: Target, release: Release, config: &str) -> Self {
        Self::launch(target, config, |launch| launch.release = release).await
    }

    async fn launch(target: Target, config: &str, adjust: impl FnOnce(&mut Launch)) -> Self {
        let config = Arc::new(Config::parse(config).unwrap());
        let scratch = Rc::new(Scratch::new(false).unwrap());
        let backend =
            Rc::new(Backend::start(&config, scratch.path(), Clock::repeatable()).await.unwrap());
        let mut launch = Launch {
            predecessor: None,
            target,
            config,
            release: Release::V2026_9,
            scratch: scratch.clone(),
            backend: backend.clone(),
            probes: None,
            counts_functions: false,
            describes_tools: false,
            inspect: false,
            show_output: false,
        };
        adjust(&mut launch);
        Self {
            driver: engine::driver(launch),
            ear: Rc::default(),
            scratch,
            backend,
            last_call: Cell::default(),
        }
    }

    /// Started on the newest host, with one instance.
    async fn ready(target: Target, config: &str) -> Self {
        let rig = Self::on(target, Release::V2026_9, config).await;
        rig.boot().await;
        rig
    }

    async fn boot(&self) {
        assert_eq!(self.start().await.unwrap().refusal, None);
        self.value(Method::Factory, json!({})).await;
    }

    async fn start(&self) -> Result<Loaded, DriverError> {
        self.driver.start(self.ear.clone()).await
    }

    fn invocation(&self, method: Method, params: Payload) -> Invocation {
        self.last_call.update(|id| id + 1);
        let instance = (!matches!(method, Method::Hook | Method::Tool)).then_some(1);
        Invocation {
            id: self.last_call.get(),
            now: self.backend.clock().tick(),
            instance,
            method,
            params,
            engine: Some("p".into()),
            memory: None,
        }
    }

    async fn call(&self, method: Method, params: Value) -> Reply {
        self.driver.invoke(&self.invocation(method, Payload::new(params))).await
    }

    async fn assemble(&self, messages: &[Message]) -> Reply {
        let params = Payload::with_messages(json!({}), messages.to_vec());
        self.driver.invoke(&self.invocation(Method::Assemble, params)).await
    }

    async fn value(&self, method: Method, params: Value) -> Value {
        returned(self.call(method, params).await).to_value()
    }

    async fn incidents(&self) -> Vec<Incident> {
        self.driver.settle().await;
        self.ear.incidents.take()
    }
}

#[track_caller]
fn returned(reply: Reply) -> Payload {
    match reply.answer {
        Answer::Returned(result) => result,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn assert_says(what: impl std::fmt::Debug, words: &str) {
    let said = format!("{what:?}");
    assert!(said.contains(words), "{words:?} is not in {said}");
}

fn user(text: &str) -> Message {
    Message::new(json!({"role": "user", "content": text}))
}

fn block_on<T>(test: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, test)
}
