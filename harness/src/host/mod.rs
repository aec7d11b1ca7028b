//! The hosts that play a script through a plugin and record a trace.

mod blocks;
pub mod model;
mod modelled;
mod options;
pub mod real;
mod recall;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use crate::backend::Endpoint;
use crate::config::Config;
use crate::contract::{HostId, js};
use crate::engine::{Coverage, DriverError, FunctionUse, Probes, Target};
use crate::scenario::Scenario;
use crate::trace::Trace;

/// Which plugin to run, and how.
#[derive(Clone)]
pub struct Setup {
    pub target: Target,
    pub config: Arc<Config>,
    /// An earlier build, which serves until the modelled gateway first restarts.
    pub predecessor: Option<(Target, Arc<Config>)>,
    /// An installed OpenClaw to run in place of the modelled host.
    pub real_host: Option<PathBuf>,
    /// A real model that writes the summaries, in place of the scripted one.
    pub endpoint: Option<Arc<Endpoint>>,
    /// If this is set, the scripted summaries lose facts. It is a factor on the share that they keep.
    pub summary_detail: Option<f64>,
    /// Whether some of the user's messages become questions about earlier ones.
    pub asks_questions: bool,
    pub probes: Option<Arc<Probes>>,
    /// Whether to record which of the plugin's functions run.
    pub counts_functions: bool,
    /// Whether to record the definitions of the plugin's tools, which runs their factories at load.
    pub describes_tools: bool,
    pub inspect: bool,
    pub show_output: bool,
    pub keep_state: bool,
    /// Whether the modelled host uses an engine that a real host would bypass, as if the cause of
    /// the bypass were fixed.
    pub feed_bypassed: bool,
}

impl Setup {
    pub fn new(target: Target, config: impl Into<Arc<Config>>) -> Self {
        let mut config: Arc<Config> = config.into();
        if let Some(manifest) = target.manifest().filter(|_| !config.secrets.is_empty()) {
            let secrets = &mut Arc::make_mut(&mut config).secrets;
            js::each_text(manifest, &mut |public| secrets.exempt(public));
        }
        Self {
            target,
            config,
            predecessor: None,
            real_host: None,
            endpoint: None,
            summary_detail: None,
            asks_questions: false,
            probes: None,
            counts_functions: false,
            describes_tools: false,
            inspect: false,
            show_output: false,
            keep_state: false,
            feed_bypassed: true,
        }
    }

    /// Returns the setup for playing a scenario again: it measures, shows and keeps nothing.
    pub fn unobserved(&self) -> Self {
        let (probes, counts_functions, show_output, keep_state) = Default::default();
        Self { probes, counts_functions, show_output, keep_state, ..self.clone() }
    }

    /// Says whether a scenario's seed determines its ids and times. Only a Node plugin is guarded,
    /// so any other engine may keep its state anywhere.
    pub fn is_repeatable(&self) -> bool {
        self.real_host.is_none()
            && self.config.is_self_contained()
            && (self.target.root().is_some() || self.target.is_legacy())
    }
}

/// A gateway with the plugin installed. Dropping it ends its processes.
#[async_trait(?Send)]
pub trait Host {
    /// Plays a scenario and returns its trace. Scenarios share one plugin process and scratch
    /// folder. If the process is lost, it is restarted for the next scenario.
    async fn play(&mut self, scenario: &Scenario) -> Result<Trace, DriverError>;

    /// Returns the coverage of the plugin's code since the last call, if the code has probes.
    async fn coverage(&self) -> Option<Coverage>;

    /// Ends the plugin's process, and returns its functions if they were counted.
    async fn functions(&self) -> Vec<FunctionUse> {
        Vec::new()
    }

    /// Returns the scratch folder, if it is kept after the host closes.
    fn kept_state(&self) -> Option<PathBuf>;

    async fn close(self: Box<Self>);
}

/// Opens the real or the modelled host. Must run within a `LocalSet`.
pub async fn open(setup: &Setup, id: HostId) -> Result<Box<dyn Host>, DriverError> {
    Ok(Box::new(options::WithOptions::open(setup, id).await?))
}

async fn open_one(setup: &Setup, id: HostId) -> Result<Box<dyn Host>, DriverError> {
    match &setup.real_host {
        Some(dir) => real::open(setup, dir).await,
        None => Ok(Box::new(modelled::Modelled::open(setup, id).await?)),
    }
}
