//! One scenario on one host, with its place among the scenarios that share a process.

use std::fmt;
use std::sync::Arc;

use crate::catalogue::{CONSTANTS, OPTIONS};
use crate::check::Plan;
use crate::contract::HostId;
use crate::scenario::Scenario;

#[derive(Clone)]
pub struct Session {
    pub host: HostId,
    group: Arc<[Scenario]>,
    position: usize,
}

impl Session {
    pub fn new(host: HostId, scenario: Scenario) -> Self {
        Self { host, group: [scenario].into(), position: 0 }
    }

    /// Returns the sessions that a run of the plan plays.
    pub fn all_of(plan: &Plan) -> Vec<Self> {
        let sessions = |(host, group): (HostId, Vec<Scenario>)| {
            let group: Arc<[Scenario]> = group.into();
            (0..group.len()).map(move |position| Self { host, group: group.clone(), position })
        };
        plan.units().into_iter().flat_map(sessions).collect()
    }

    pub fn scenario(&self) -> &Scenario {
        &self.group[self.position]
    }

    /// Returns the scenarios that the same process plays first.
    pub fn forerunners(&self) -> &[Scenario] {
        &self.group[..self.position]
    }

    pub fn alone(&self) -> Self {
        Self::new(self.host, self.scenario().clone())
    }

    /// Returns the session without the steps after one.
    pub fn until(&self, step: usize) -> Self {
        let mut group = self.group[..=self.position].to_vec();
        let scenario = &mut group[self.position];
        scenario.steps.truncate(step + 1);
        scenario.source = None;
        Self { group: group.into(), ..*self }
    }

    /// Says whether one process plays this session and later the other.
    pub fn precedes(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.group, &other.group) && self.position < other.position
    }
}

/// Says whether a scenario is made from the new build's code or manifest, and so changes with it.
pub fn is_derived(scenario: &Scenario) -> bool {
    !scenario.is_authors() && matches!(scenario.suite(), Some(CONSTANTS | OPTIONS))
}

/// Returns the name of a session in reports and records.
pub fn name(host: HostId, scenario: &str) -> String {
    format!("{scenario} on {host}")
}

impl fmt::Display for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&name(self.host, &self.scenario().name))
    }
}
