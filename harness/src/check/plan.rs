//! What to check, on which hosts, and how.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;

use super::sample::{is_in_sample, is_quick};
use super::{Baseline, Finding, Interrupt, groups};
use crate::config::Level;
use crate::contract::HostId;
use crate::engine::Coverage;
use crate::host::Setup;
use crate::rules::{self, Rule, Violation};
use crate::scenario::{self, Scenario};
use crate::trace::Trace;

#[derive(Clone)]
pub struct Plan {
    pub setup: Setup,
    pub hosts: Vec<HostId>,
    /// Whether the hosts after the first play only the scenarios that cover how hosts differ.
    pub samples_other_hosts: bool,
    /// Whether a violation on `contract` is only advice, because the user did not ask for that host.
    pub contract_only_advises: bool,
    /// Whether the run may turn to other hosts, because the user named none.
    pub may_add_hosts: bool,
    /// The scenarios of a group share a process, in this order, whatever `jobs` is.
    pub groups: Vec<Vec<Scenario>>,
    /// Makes further scenarios by running the plugin. That is slow, so a run does it last.
    pub derive_scenarios: Option<fn(&Plan) -> Vec<Scenario>>,
    /// Whether this is the [quick](Self::quick) selection.
    pub is_quick: bool,
    /// If this is set, only these scenarios are played, each on its host.
    pub only: Option<BTreeSet<(HostId, String)>>,
    /// Whether the report holds the trace of every scenario.
    pub keeps_traces: bool,
    /// Whether a finding is played again with probes, to find the line that is wrong.
    pub finds_lines: bool,
    /// Whether a lesser finding is played again even if its scenario is long.
    pub replays_every_finding: bool,
    pub rules: Vec<&'static Rule>,
    pub jobs: usize,
    pub shard: Shard,
    pub fail_on: Level,
    /// The known findings. Those that it excuses are not replayed.
    pub baseline: Baseline,
    pub origin: Origin,
    pub interrupt: Interrupt,
}

/// The command-line arguments that are needed to print the replay command of a finding.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// The plugin's path or, with `exec`, the command with its secrets redacted.
    pub target: String,
    pub exec: bool,
    pub config: Vec<String>,
    /// The folder in which findings are saved. `None` saves nothing.
    pub findings: Option<PathBuf>,
}

/// One of several parts of a run. The index starts at 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

/// A listener for a run's progress. It may be called from any thread of the run.
pub trait Watcher: Sync {
    fn planned(&self, _total: usize) {}

    fn played(&self, _scenario: &Scenario, _trace: &Trace) {}

    /// The groups of scenarios with the highest priority are played first.
    fn priority(&self, _host: HostId, _group: &[Scenario]) -> usize {
        0
    }

    /// Is called before [`Self::played`], if the plugin has probes.
    fn covered(&self, _scenario: &Scenario, _host: HostId, _coverage: Coverage) {}

    /// Says whether a violation is known already. If so, it is neither replayed nor saved.
    fn knows(&self, _violation: &Violation) -> bool {
        false
    }

    /// Says whether errors and warnings should be confirmed while the scenarios still play.
    fn wants_findings_early(&self) -> bool {
        false
    }

    /// Is called when a finding has been played again, whether or not it showed again. An early
    /// finding comes again at the end, with its line and its replay command.
    fn confirmed(&self, _finding: &Finding) {}
}

impl Watcher for () {}

impl Plan {
    /// Creates a plan with every built-in scenario and every enabled rule, on the plugin's default
    /// hosts.
    pub fn new(setup: Setup) -> Self {
        Self {
            hosts: setup.target.default_hosts(),
            samples_other_hosts: false,
            contract_only_advises: false,
            may_add_hosts: false,
            derive_scenarios: None,
            is_quick: false,
            only: None,
            keeps_traces: false,
            finds_lines: true,
            replays_every_finding: true,
            groups: groups(scenario::builtin()),
            rules: rules::all().filter(|rule| rule.is_on(&setup.config)).collect(),
            jobs: std::thread::available_parallelism().map_or(1, NonZero::get),
            shard: Shard::default(),
            fail_on: Level::Warning,
            baseline: Baseline::default(),
            origin: Origin { target: setup.target.name().into(), ..Origin::default() },
            interrupt: Interrupt::default(),
            setup,
        }
    }

    /// Returns the plan with its derived scenarios made, in a group at the end.
    pub fn with_derived_scenarios(mut self) -> Self {
        if let Some(derive) = self.derive_scenarios.take() {
            let derived = derive(&self);
            self.groups.extend((!derived.is_empty()).then_some(derived));
        }
        self
    }

    /// Narrows the plan to the author's scenarios, the cheapest built-in ones and a few generated
    /// sessions. It keeps only the first host, unless the user named the hosts.
    pub fn quick(mut self) -> Self {
        let (authors, built_in): (Vec<_>, Vec<_>) =
            self.groups.into_iter().partition(|group| group.iter().any(Scenario::is_authors));
        let chosen = built_in.into_iter().flatten().filter(is_quick).collect();
        if self.samples_other_hosts {
            self.hosts.truncate(1);
        }
        let groups = [authors, groups(chosen)].concat();
        Self { groups, derive_scenarios: None, is_quick: true, ..self }
    }

    /// Returns the host and the scenarios for each process of this shard. A group is never split,
    /// since a fault may appear only after the group's earlier scenarios. One shard plays the group
    /// on every host, since a finding's level depends on which hosts show it.
    pub fn units(&self) -> Vec<(HostId, Vec<Scenario>)> {
        let ours = self.groups.iter().enumerate().filter(|(number, _)| self.shard.holds(*number));
        let mut groups: Vec<_> = ours.map(|(_, group)| group.clone()).collect();
        // A gateway is slow to start, so a single gateway plays all the scenarios.
        if self.setup.real_host.is_some() && !groups.is_empty() {
            groups = vec![groups.concat()];
        }
        let mut units = Vec::new();
        for (position, host) in self.hosts.iter().enumerate() {
            let is_sampled = self.samples_other_hosts && position > 0;
            let only_advises = *host == HostId::Contract && self.contract_only_advises;
            let mut groups = groups.clone();
            for group in &mut groups {
                group.retain(|it| match &self.only {
                    Some(only) => only.contains(&(*host, it.name.clone())),
                    None => !is_sampled || it.is_authors() || is_in_sample(it, only_advises),
                });
            }
            // The sample has only a few scenarios of each group, which are not worth a process.
            if is_sampled {
                let is_sample = |group: &mut Vec<Scenario>| !group.iter().any(Scenario::is_authors);
                let sample = groups.extract_if(.., is_sample).flatten().collect();
                groups.extend(super::groups(sample));
            }
            units.extend(groups.into_iter().filter(|it| !it.is_empty()).map(|it| (*host, it)));
        }
        units
    }
}

impl Shard {
    /// Says whether the work item with this zero-based number belongs to this shard.
    pub fn holds(self, number: usize) -> bool {
        number % self.count + 1 == self.index
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |digits: &str| digits.trim().parse().ok();
        text.split_once('/')
            .and_then(|(index, count)| Some(Self { index: number(index)?, count: number(count)? }))
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("write I/N with I from 1 to N, such as 2/4")
    }
}
