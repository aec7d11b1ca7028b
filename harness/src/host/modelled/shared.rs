//! What all scenarios that play on one modelled host have in common.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use super::flow::Flow;
use super::profile::Profile;
use super::turnstile::Turnstile;
use crate::backend::{Backend, Clock};
use crate::contract::{HostId, Marker};
use crate::engine::{self, Driver, DriverError, Launch, Scratch, Stop};
use crate::host::Setup;
use crate::scenario::script::Script;
use crate::scenario::{Scenario, SeededRandom};
use crate::trace::{End, Loaded};

/// The plugin, its backends and its state folder, which are kept between scenarios.
pub struct SharedHost {
    pub setup: Setup,
    pub id: HostId,
    pub profile: &'static Profile,
    pub driver: Rc<dyn Driver>,
    pub backend: Rc<Backend>,
    pub scratch: Rc<Scratch>,
    pub loaded: RefCell<Loaded>,
    last_id: Cell<u64>,
    /// The marker nonces that earlier scenarios have used.
    nonces: RefCell<HashSet<u32>>,
    /// Whether a fault has struck the plugin's state. If so, the next scenario must not start from
    /// it.
    pub is_damaged: Cell<bool>,
    /// The turnstile and this process's number in it, while a second process runs.
    pub turnstile: RefCell<Option<(Rc<Turnstile>, usize)>>,
}

impl SharedHost {
    pub async fn new(
        setup: &Setup,
        id: HostId,
        scratch: Rc<Scratch>,
        clock: Clock,
    ) -> Result<Rc<Self>, DriverError> {
        let backend = Backend::start(&setup.config, scratch.path(), clock).await;
        let backend = Rc::new(backend.map_err(|error| DriverError::Setup(error.to_string()))?);
        backend.set_endpoint(setup.endpoint.clone());
        backend.set_summary_detail(setup.summary_detail);
        let driver = engine::driver(Launch {
            target: setup.target.clone(),
            config: setup.config.clone(),
            predecessor: setup.predecessor.clone(),
            release: id.release(),
            scratch: scratch.clone(),
            backend: backend.clone(),
            probes: setup.probes.clone(),
            counts_functions: setup.counts_functions,
            describes_tools: setup.describes_tools,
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

    /// Expands a scenario into a script. If the run is not repeatable, the script gets new ids,
    /// because a store outside the scratch folder may hold an earlier run.
    pub fn script(&self, scenario: &Scenario) -> Script {
        if !self.setup.is_repeatable() {
            return Script::new(scenario);
        }
        let seed =
            scenario.seed.unwrap_or_else(|| SeededRandom::new(0, &scenario.name).number() as u32);
        Script::with_seed(scenario, self.unused_seed(seed))
    }

    /// Returns `seed`, or a seed derived from it if an earlier scenario has used its markers.
    pub fn unused_seed(&self, mut seed: u32) -> u32 {
        let count = self.nonces.borrow().len();
        let others = SeededRandom::new(seed, &count.to_string());
        while !self.nonces.borrow_mut().insert(seed % Marker::NONCES) {
            seed = others.number() as u32;
        }
        seed
    }

    /// Ends the plugin's process and, unless a service shares the folder, removes what it stored.
    pub async fn empty_state(&self) -> Flow {
        self.driver.stop(Stop::Kill).await;
        self.is_damaged.set(false);
        let emptied =
            if self.setup.config.services.is_empty() { self.scratch.empty() } else { Ok(()) };
        emptied.map_err(|cause| End::Incomplete(format!("cannot empty the state folder: {cause}")))
    }

    /// Returns a new id for a call or an instance.
    pub fn next_id(&self) -> u64 {
        self.last_id.set(self.last_id.get() + 1);
        self.last_id.get()
    }
}
