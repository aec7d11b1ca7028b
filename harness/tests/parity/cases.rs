//! The cases, and how a host plays them.

use std::collections::BTreeMap;
use std::path::Path;

use ctxcheck::check::on_local_runtime;
use ctxcheck::config::Config;
use ctxcheck::contract::{Api, HostId};
use ctxcheck::engine::Target;
use ctxcheck::host::{self, Host, Setup};
use ctxcheck::scenario::{Scenario, Step};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::outline::outline;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParityCase {
    #[serde(skip)]
    pub name: String,
    #[serde(default = "durable_hosts")]
    hosts: Vec<HostId>,
    #[serde(default)]
    engine: Map<String, Value>,
    #[serde(default)]
    plugin: Map<String, Value>,
    api: Option<Api>,
    provider: Option<String>,
    model: Option<String>,
    steps: Vec<Step>,
}

impl ParityCase {
    fn scenario(&self) -> Scenario {
        let (api, provider, model) = (self.api, self.provider.clone(), self.model.clone());
        Scenario { api, provider, model, ..Scenario::new(&self.name, self.steps.clone()) }
    }
}

fn durable_hosts() -> Vec<HostId> {
    HostId::shipped().filter(|id| id.release() >= HostId::V2026_8.release()).collect()
}

/// Returns the cases that name a host or that it has a recording of. Those that can share a gateway
/// are side by side.
pub fn of(id: HostId) -> Vec<ParityCase> {
    let named: BTreeMap<String, ParityCase> = serde_saphyr::from_str(
        &std::fs::read_to_string(format!("{ROOT}/harness/tests/parity/cases.yaml")).unwrap(),
    )
    .unwrap();
    let cases = named.into_iter().map(|(name, case)| ParityCase { name, ..case });
    let is_played =
        |case: &ParityCase| case.hosts.contains(&id) || crate::recording_path(id, case).exists();
    let mut cases: Vec<_> = cases.filter(is_played).collect();
    cases.sort_by_key(|case| Value::from(case.plugin.clone()).to_string());
    cases
}

/// Who plays the cases.
#[derive(Clone, Copy)]
pub enum Player<'a> {
    Real(&'a Path),
    Model(HostId),
    /// The model of 2026.9, changed to feed an engine that the real host bypasses.
    FeedingModel,
}

impl Player<'_> {
    /// Plays each case, and hands over its outline.
    pub fn play(self, cases: &[ParityCase], mut played: impl FnMut(&ParityCase, String)) {
        let folder = tempfile::tempdir().unwrap();
        let control = folder.path().join("control.json");
        on_local_runtime(async {
            for group in cases.chunk_by(|one, other| one.plugin == other.plugin) {
                let mut host = self.open(&group[0], &control).await;
                for case in group {
                    let mut engine = case.engine.clone();
                    // A new text makes the probe count its calls afresh.
                    engine.insert("case".into(), case.name.as_str().into());
                    std::fs::write(&control, Value::from(engine).to_string()).unwrap();
                    let trace = host.play(&case.scenario()).await;
                    played(
                        case,
                        outline(&trace.unwrap_or_else(|error| panic!("{}: {error}", case.name))),
                    );
                }
                host.close().await;
            }
        });
    }

    async fn open(self, case: &ParityCase, control: &Path) -> Box<dyn Host> {
        let mut config = Config { options: case.plugin.clone(), ..Config::default() };
        config.options.insert("control".into(), control.to_str().into());
        config.permissions.conversation_hooks = true;
        let mut setup = Setup::new(probe(), config);
        setup.feed_bypassed = matches!(self, Self::FeedingModel);
        setup.show_output = std::env::var_os("PARITY_OUTPUT").is_some();
        let opened = match self {
            Self::Real(dir) => host::real::open(&setup, dir).await,
            Self::Model(id) => host::open(&setup, id).await,
            Self::FeedingModel => host::open(&setup, HostId::V2026_9).await,
        };
        opened.unwrap_or_else(|error| panic!("{error}"))
    }
}

pub fn probe() -> Target {
    Target::find(&format!("{ROOT}/harness/tests/plugins/probe")).unwrap()
}
