//! A model of OpenClaw's gateway. It records what a plugin does, and never judges it.

mod assembly;
mod attempt;
mod budget;
mod builtin;
mod callbacks;
mod commit;
mod compaction;
mod feed;
mod gateway;
mod history;
mod hooks;
mod invoke;
mod lease;
mod llm;
mod maintain;
mod messages;
mod opening;
mod params;
mod profile;
mod protocol;
mod pruning;
mod raw;
mod readers;
mod recorder;
mod repair;
mod request;
mod session;
mod session_file;
mod steps;
mod subagent;
mod tools;
mod transcript;
mod turn;
mod work;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use async_trait::async_trait;

use self::gateway::Gateway;
pub(super) use self::profile::Profile;
use super::{Host, Setup};
use crate::backend::Backend;
use crate::contract::HostId;
use crate::engine::{self, Coverage, Driver, DriverError, FunctionUse, Launch, Scratch, Stop};
use crate::scenario::Scenario;
use crate::trace::{End, Loaded, Trace};

/// An `Err` ends the scenario early.
type Flow<T = ()> = Result<T, End>;

pub struct Modelled(Rc<Process>);

/// What the scenarios of one host share.
struct Process {
    setup: Setup,
    id: HostId,
    profile: Profile,
    driver: Rc<dyn Driver>,
    backend: Rc<Backend>,
    scratch: Rc<Scratch>,
    loaded: RefCell<Loaded>,
    last_id: Cell<u64>,
}

impl Modelled {
    pub async fn open(setup: &Setup, id: HostId) -> Result<Self, DriverError> {
        let scratch = Scratch::new(setup.keep_state).map(Rc::new).map_err(|cause| {
            DriverError::Setup(format!("cannot make a scratch folder: {cause}"))
        })?;
        let backend = Backend::start(&setup.config, scratch.path()).await;
        let backend = Rc::new(backend.map_err(|error| DriverError::Setup(error.to_string()))?);
        let driver = engine::driver(Launch {
            target: setup.target.clone(),
            config: setup.config.clone(),
            release: id.release(),
            scratch: scratch.clone(),
            backend: backend.clone(),
            probes: setup.probes.clone(),
            counts_functions: setup.counts_functions,
            inspect: setup.inspect,
            show_output: setup.show_output,
        });
        Ok(Self(Rc::new(Process {
            setup: setup.clone(),
            id,
            profile: Profile::of(id),
            driver,
            backend,
            scratch,
            loaded: RefCell::default(),
            last_id: Cell::default(),
        })))
    }
}

impl Process {
    /// A number for a call or an instance.
    fn next_id(&self) -> u64 {
        self.last_id.set(self.last_id.get() + 1);
        self.last_id.get()
    }
}

#[async_trait(?Send)]
impl Host for Modelled {
    async fn play(&mut self, scenario: &Scenario) -> Result<Trace, DriverError> {
        Gateway::play(self.0.clone(), scenario).await
    }

    async fn coverage(&self) -> Option<Coverage> {
        self.0.driver.coverage().await
    }

    async fn functions(&self) -> Vec<FunctionUse> {
        self.0.driver.functions().await
    }

    fn kept_state(&self) -> Option<PathBuf> {
        self.0.setup.keep_state.then(|| self.0.scratch.path().to_owned())
    }

    async fn close(self: Box<Self>) {
        self.0.driver.stop(Stop::Kill).await;
    }
}
