//! A host that starts afresh for each scenario that sets other options, since a plugin gets its
//! options when it loads.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::{Host, Setup};
use crate::contract::HostId;
use crate::dimensions;
use crate::engine::{Coverage, DriverError, FunctionUse};
use crate::scenario::script::Script;
use crate::scenario::{Scenario, merge_options};
use crate::trace::{End, Trace};

/// The longest that a scenario with extreme values may take, in seconds. Such a value can make any
/// engine slow.
const EXTREME_SECONDS: f64 = 5.0;

/// A scenario's own options, and those that ctxcheck varies.
type Options = [Map<String, Value>; 2];

pub struct WithOptions {
    setup: Setup,
    id: HostId,
    host: Box<dyn Host>,
    options: Options,
    /// The functions that ran in the hosts which have been replaced.
    functions: Vec<FunctionUse>,
}

impl WithOptions {
    pub async fn open(setup: &Setup, id: HostId) -> Result<Self, DriverError> {
        let (host, (options, functions)) = (super::open_one(setup, id).await?, Default::default());
        Ok(Self { setup: setup.clone(), id, host, options, functions })
    }

    async fn play_with_options(&mut self, scenario: &Scenario) -> Result<Trace, DriverError> {
        let options = [scenario.options.clone(), scenario.varied_options.clone()];
        if options != self.options {
            let host = super::open_one(&setup_for(scenario, &self.setup), self.id).await?;
            let old = std::mem::replace(&mut self.host, host);
            self.options = options;
            self.functions.extend(old.functions().await);
            old.close().await;
        }
        self.host.play(scenario).await
    }
}

impl Setup {
    /// Returns sets of the options that the manifest allows, and that the author has not chosen.
    pub fn options_to_vary(&self) -> Vec<Map<String, Value>> {
        let schema = self.target.manifest().map_or(&Value::Null, |it| &it["configSchema"]);
        dimensions::options::sessions(schema, &self.config, self.target.name())
    }
}

fn setup_for(scenario: &Scenario, setup: &Setup) -> Setup {
    let mut setup = setup.clone();
    let config = Arc::make_mut(&mut setup.config);
    merge_options(&mut config.options, &scenario.options);
    merge_options(&mut config.options, &scenario.varied_options);
    // The author allowed these for the options that they chose. Another value may mean "delete".
    if scenario.varies_options() {
        (config.network, config.files) = Default::default();
    }
    if scenario.has_extreme_options() {
        let limits = &mut config.limits;
        limits.deadline_seconds = limits.deadline_seconds.min(EXTREME_SECONDS);
        limits.scenario_seconds = limits.scenario_seconds.min(EXTREME_SECONDS);
    }
    setup
}

#[async_trait(?Send)]
impl Host for WithOptions {
    async fn play(&mut self, scenario: &Scenario) -> Result<Trace, DriverError> {
        match self.play_with_options(scenario).await {
            Err(DriverError::Setup(why)) if scenario.varies_options() => {
                Ok(Trace::empty(self.id, Script::new(scenario), End::Unsupported(why)))
            }
            Err(DriverError::Setup(why)) if scenario.sets_options() => {
                Err(DriverError::Setup(format!("with the options of {}, {why}", scenario.name)))
            }
            played => played,
        }
    }

    async fn coverage(&self) -> Option<Coverage> {
        self.host.coverage().await
    }

    async fn functions(&self) -> Vec<FunctionUse> {
        [self.functions.clone(), self.host.functions().await].concat()
    }

    fn kept_state(&self) -> Option<PathBuf> {
        self.host.kept_state()
    }

    async fn close(self: Box<Self>) {
        self.host.close().await;
    }
}
