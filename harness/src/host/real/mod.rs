//! Plays scenarios on an installed OpenClaw: a gateway on loopback, with a recorder in its process.

mod gateway;
mod interruption;
mod journal;
mod link;
mod models;
mod playback;
mod process;
mod provider;
mod running;
mod settings;
mod start;
mod steps;
mod support;
mod turns;
mod wire;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use async_trait::async_trait;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::gateway::Gateway;
use self::models::GatewayModels;
use self::playback::Playback;
use self::provider::Provider;
use super::modelled::Profile;
use super::{Host, Setup};
use crate::backend::{Backend, Clock, Sender};
use crate::contract::{HostId, Runtime};
use crate::engine::plugin::Install;
use crate::engine::{Coverage, DriverError, Scratch};
use crate::scenario::script::Script;
use crate::scenario::{Scenario, builtin};
use crate::trace::{End, Kind, Loaded, Trace};

/// The versions of Node that have `module.registerHooks`.
const RECORDER_NEEDS: &str = ">=22.15.0";

/// An installed OpenClaw. The fields are dropped in order: the gateway first, and its folder last.
struct RealHost {
    gateway: Option<Gateway>,
    setup: Setup,
    install: Install,
    node: PathBuf,
    /// The copy of the plugin that the gateway loads.
    plugin_root: PathBuf,
    models: GatewayModels,
    /// The engine id in the slot.
    slot: String,
    loaded: Loaded,
    /// False from an `uninstall` step to the end of its scenario.
    is_installed: bool,
    has_quarantine: bool,
    /// How often a gateway has been started.
    starts: u64,
    /// The session keys and ids of the scenarios played so far.
    retired: Vec<String>,
    provider: Provider,
    /// The tasks that answer provider requests with the backend's model.
    summaries: JoinSet<()>,
    backend: Rc<Backend>,
    backend_events: mpsc::UnboundedReceiver<(Sender, Kind)>,
    scratch: Scratch,
}

/// Returns the host whose profile is nearest to the release installed in `dir`.
pub fn identify(dir: &Path) -> Result<HostId, DriverError> {
    Ok(Install::find(dir)?.id)
}

/// Opens the host installed in `dir`. Its gateway starts with the first scenario that it can play.
pub async fn open(setup: &Setup, dir: &Path) -> Result<Box<dyn Host>, DriverError> {
    let install = Install::find(dir)?;
    let plugin_root = setup.target.root().map(Path::to_owned).ok_or_else(|| {
        let problem = "--real-host needs a plugin that OpenClaw can load: its folder, entry file or packed .tgz";
        DriverError::Setup(problem.into())
    })?;
    let node = install.node(RECORDER_NEEDS)?;
    let scratch =
        Scratch::new(setup.keep_state).map_err(start::io_failure("make a temporary folder"))?;
    install
        .finish(&node, &scratch)
        .await
        .map_err(start::io_failure("finish installing OpenClaw"))?;
    let backend = Backend::start(&setup.config, scratch.path(), Clock::real()).await;
    let backend = Rc::new(backend.map_err(|error| DriverError::Setup(error.to_string()))?);

    // A new model, window or agent needs a restart, so declare those of all built-in scenarios now.
    let mut models = GatewayModels::default();
    for scenario in builtin() {
        let script = Script::new(&scenario);
        if support::obstacle(&scenario, &script, install.id.release()).is_none() {
            models.admit(&script);
        }
    }
    Ok(Box::new(RealHost {
        gateway: None,
        slot: setup.config.named_slot().unwrap_or(setup.target.name()).into(),
        setup: setup.clone(),
        install,
        node,
        plugin_root,
        models,
        loaded: Loaded { plugin_id: setup.target.name().into(), ..Loaded::default() },
        is_installed: true,
        has_quarantine: false,
        starts: 0,
        retired: Vec::new(),
        provider: Provider::start().await.map_err(start::io_failure("listen on loopback"))?,
        summaries: JoinSet::new(),
        backend,
        backend_events: mpsc::unbounded_channel().1,
        scratch,
    }))
}

#[async_trait(?Send)]
impl Host for RealHost {
    async fn play(&mut self, scenario: &Scenario) -> Result<Trace, DriverError> {
        let script = Script::new(scenario);
        let obstacle = support::obstacle(scenario, &script, self.install.id.release())
            .or_else(|| Profile::of(self.install.id).refusal_of_windows(&script));
        let (events, end) = match obstacle {
            Some(why) => (Vec::new(), End::Unsupported(why)),
            None => {
                self.prepare(&script).await?;
                match self.loaded.refusal {
                    Some(_) => (Vec::new(), End::Complete),
                    None => Playback::new(self, &script).play().await,
                }
            }
        };
        let (events, end) =
            match scenario.runtime.is_none() && support::wants_another_runtime(&events) {
                true => (Vec::new(), End::Unsupported(support::OTHER_RUNTIME.into())),
                false => (events, end),
            };
        let end = self.scratch.lack_of_space().map_or(end, End::Incomplete);
        Ok(Trace {
            host: self.install.id,
            abilities: Profile::of(self.install.id).abilities(Runtime::Embedded),
            runtime: Runtime::Embedded,
            script,
            loaded: self.loaded.clone(),
            slot: self.slot.clone(),
            behind_bypass: false,
            events,
            memory: None,
            control: None,
            stored: Vec::new(),
            twin: None,
            stored_bytes: None,
            stored_without_faults: Vec::new(),
            end,
        })
    }

    async fn coverage(&self) -> Option<Coverage> {
        None
    }

    fn kept_state(&self) -> Option<PathBuf> {
        self.setup.keep_state.then(|| self.scratch.path().to_owned())
    }

    async fn close(mut self: Box<Self>) {
        self.stop(false).await;
    }
}

impl RealHost {
    /// Starts or restarts the gateway as needed for this script, unless the plugin was refused.
    async fn prepare(&mut self, script: &Script) -> Result<(), DriverError> {
        let (channel, events) = mpsc::unbounded_channel();
        self.backend
            .attach(script, Rc::new(move |sender, kind| drop(channel.send((sender, kind)))));
        self.backend_events = events;
        self.summaries = JoinSet::new();
        while self.provider.requests.try_recv().is_ok() {}

        if self.models.admit(script) || !self.is_installed {
            self.stop(true).await;
        }
        self.is_installed = true;
        if self.gateway.is_none() && self.loaded.refusal.is_none() {
            self.start().await?;
        }
        Ok(())
    }
}
