//! A model of OpenClaw's gateway. It records what a plugin does, and never judges it.

mod assembly;
mod attempt;
mod blank;
mod budget;
mod builtin;
mod callbacks;
mod codex;
mod commit;
mod commit_queue;
mod compaction;
mod ending;
mod entry;
mod environment;
mod fault_state;
mod faults;
mod feed;
mod flow;
mod gateway;
mod history;
mod hooks;
mod instances;
mod interruption;
mod lease;
mod llm;
mod maintain;
mod messages;
mod opening;
mod params;
mod play;
mod plugin;
mod profile;
mod protocol;
mod provider;
mod pruning;
mod quarantine;
mod question;
mod raw;
mod readers;
mod recorder;
mod redaction;
mod repair;
mod request;
mod request_guard;
mod resolve;
mod restart;
mod session;
mod session_file;
mod sessions;
mod shared;
mod steps;
mod subagent;
mod time_limit;
mod tools;
mod transcript;
mod truncation;
mod turn;
mod turnstile;
mod usage;
mod work;

use std::path::PathBuf;
use std::rc::Rc;

use async_trait::async_trait;

use self::gateway::Gateway;
pub(super) use self::profile::Profile;
use self::shared::SharedHost;
use super::{Host, Setup};
use crate::backend::Clock;
use crate::contract::HostId;
use crate::engine::{Coverage, DriverError, FunctionUse, Scratch, Stop};
use crate::scenario::Scenario;
use crate::trace::Trace;

pub struct Modelled(Rc<SharedHost>);

impl Modelled {
    pub async fn open(setup: &Setup, id: HostId) -> Result<Self, DriverError> {
        let scratch = Scratch::new(setup.keep_state).map(Rc::new).map_err(|cause| {
            DriverError::Setup(format!("cannot make a scratch folder: {cause}"))
        })?;
        let clock = if setup.is_repeatable() { Clock::repeatable() } else { Clock::from_now() };
        SharedHost::new(setup, id, scratch, clock).await.map(Self)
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
