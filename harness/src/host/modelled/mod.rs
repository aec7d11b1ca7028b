//! A model of OpenClaw's gateway. It records what a plugin does, and never judges it.

mod assembly;
mod attempt;
mod budget;
mod builtin;
mod callbacks;
mod commit;
mod compaction;
mod faults;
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
mod truncation;
mod turn;
mod turnstile;
mod work;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use async_trait::async_trait;

use self::gateway::Gateway;
pub(super) use self::profile::Profile;
use self::turnstile::Turnstile;
use super::{Host, Setup};
use crate::backend::{Backend, Clock};
use crate::contract::{HostId, Marker};
use crate::engine::{self, Coverage, Driver, DriverError, FunctionUse, Launch, Scratch, Stop};
use crate::scenario::script::Script;
use crate::scenario::{Scenario, Seeded};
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
    /// Those of the scenarios so far.
    nonces: RefCell<HashSet<u32>>,
    /// Whether a fault has struck the plugin's state, which is then no fair start for a scenario.
    is_damaged: Cell<bool>,
    /// While a second process runs, the turnstile and this one's number in it.
    turnstile: RefCell<Option<(Rc<Turnstile>, usize)>>,
}

impl Modelled {
    pub async fn open(setup: &Setup, id: HostId) -> Result<Self, DriverError> {
        let scratch = Scratch::new(setup.keep_state).map(Rc::new).map_err(|cause| {
            DriverError::Setup(format!("cannot make a scratch folder: {cause}"))
        })?;
        let clock = if setup.is_repeatable() { Clock::repeatable() } else { Clock::from_now() };
        Process::new(setup, id, scratch, clock).await.map(Self)
    }
}

impl Process {
    async fn new(
        setup: &Setup,
        id: HostId,
        scratch: Rc<Scratch>,
        clock: Clock,
    ) -> Result<Rc<Self>, DriverError> {
        let backend = Backend::start(&setup.config, scratch.path(), clock).await;
        let backend = Rc::new(backend.map_err(|error| DriverError::Setup(error.to_string()))?);
        backend.set_endpoint(setup.endpoint.clone());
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
        Ok(Rc::new(Self {
            setup: setup.clone(),
            id,
            profile: Profile::of(id),
            driver,
            backend,
            scratch,
            loaded: RefCell::default(),
            last_id: Cell::default(),
            nonces: RefCell::default(),
            is_damaged: Cell::default(),
            turnstile: RefCell::default(),
        }))
    }

    /// A store outside the scratch folder may hold an earlier run, so its ids must be new.
    fn script(&self, scenario: &Scenario) -> Script {
        if !self.setup.is_repeatable() {
            return Script::new(scenario);
        }
        let seed = scenario.seed.unwrap_or_else(|| Seeded::new(0, &scenario.name).number() as u32);
        Script::with_seed(scenario, self.unused_seed(seed))
    }

    /// Returns this seed, or the next in its series whose markers no scenario has had.
    fn unused_seed(&self, mut seed: u32) -> u32 {
        let count = self.nonces.borrow().len();
        let others = Seeded::new(seed, &count.to_string());
        while !self.nonces.borrow_mut().insert(seed % Marker::NONCES) {
            seed = others.number() as u32;
        }
        seed
    }

    /// Ends the plugin's process and, unless a service shares the folder, removes what it stored.
    async fn empty_state(&self) -> Flow {
        self.driver.stop(Stop::Kill).await;
        self.is_damaged.set(false);
        let emptied =
            if self.setup.config.services.is_empty() { self.scratch.empty() } else { Ok(()) };
        emptied.map_err(|cause| End::Incomplete(format!("cannot empty the state folder: {cause}")))
    }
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
