//! What a campaign is asked to do, and what it reports to its caller.

use std::sync::Arc;
use std::time::Duration;

use crate::check::{Finding, Plan, Report, Share};
use crate::engine::Probes;
use crate::fuzz::{Corpus, Kind, Reach, SearchSpace};

/// How often the listener is told of the progress.
pub const TICK: Duration = Duration::from_millis(50);

pub struct Campaign {
    /// The engine, the hosts, the rules and the baseline. Its scenarios are not played.
    pub plan: Plan,
    pub kinds: Vec<Kind>,
    pub seed: u64,
    /// When to stop: after this time or this many cases, whichever comes first. The time includes
    /// triage.
    pub time: Duration,
    pub cases: u64,
    /// Whether to stop at the first finding that fails the run.
    pub fail_fast: bool,
    pub corpus: Option<Corpus>,
}

/// How far a campaign has come.
#[derive(Debug, Clone, Copy)]
pub struct CampaignStatus {
    pub elapsed: Duration,
    pub cases: u64,
    /// `None` while the engine has given no coverage.
    pub branches: Option<Share>,
    pub corpus: usize,
    pub findings: usize,
    /// Whether the search is over, and only triage remains.
    pub is_finishing: bool,
}

pub trait Listener: Sync {
    /// Called several times a second.
    fn tick(&self, _: CampaignStatus) {}

    /// Called when a finding has been triaged and saved. `_seen_after` is the time from the start
    /// of the campaign until it was first seen.
    fn found(&self, _: &Finding, _seen_after: Duration) {}
}

impl Listener for () {}

pub struct Outcome {
    pub report: Report,
    pub reach: Reach,
}

impl Campaign {
    /// Returns a coverage-guided campaign of one minute, with both kinds of case and no corpus.
    pub fn new(mut plan: Plan, seed: u64) -> Self {
        plan.setup.probes = Some(Arc::new(Probes::default()));
        Self {
            plan,
            kinds: Kind::ALL.into(),
            seed,
            time: Duration::from_secs(60),
            cases: u64::MAX,
            fail_fast: false,
            corpus: None,
        }
    }

    pub fn space(&self) -> SearchSpace {
        let has_services = !self.plan.setup.config.services.is_empty();
        let options = self.plan.setup.options_to_vary();
        SearchSpace {
            kinds: self.kinds.clone(),
            hosts: self.plan.hosts.clone(),
            has_services,
            options,
        }
    }
}
