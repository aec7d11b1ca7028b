//! What a baseline needs to know about a run. It comes from the run itself, or from its JSON report.

use std::collections::BTreeSet;

use super::version_1;
use crate::check::{Finding, Report, ScenarioResult};
use crate::config::Level;
use crate::contract::HostId;
use crate::rules;

pub struct Results {
    /// The findings, with the most severe first.
    pub findings: Vec<Found>,
    pub scenarios: Vec<ScenarioResult>,
    /// The rules that the run left out, apart from those known to be switched off.
    pub unselected_rules: BTreeSet<&'static str>,
}

/// The parts of a [`Finding`] that a baseline reads.
pub struct Found {
    pub rule: String,
    /// The cause as it is written, with its secrets redacted.
    pub cause: String,
    pub raw_cause: String,
    pub version_1_cause: Option<String>,
    pub level: Level,
    pub is_established: bool,
    pub is_intermittent: bool,
    pub can_be_baselined: bool,
    /// The host and the scenario that showed it first.
    pub place: (HostId, String),
    pub seen_in: BTreeSet<(HostId, String)>,
}

impl From<&Report> for Results {
    fn from(report: &Report) -> Self {
        let unselected = rules::all().filter(|rule| {
            rule.is_on(&report.config) && !report.rules.iter().any(|it| it.rule == *rule)
        });
        Self {
            findings: report.findings.iter().map(Found::from).collect(),
            scenarios: report.scenarios.clone(),
            unselected_rules: unselected.map(|rule| rule.id).collect(),
        }
    }
}

impl From<&Finding> for Found {
    fn from(finding: &Finding) -> Self {
        Self {
            rule: finding.rule.id.into(),
            cause: finding.cause.clone(),
            raw_cause: finding.raw_cause.clone(),
            version_1_cause: version_1::cause(finding),
            level: finding.level,
            is_established: finding.is_established(),
            is_intermittent: finding.is_intermittent(),
            can_be_baselined: finding.can_be_baselined(),
            place: (finding.trace.host, finding.scenario.clone()),
            seen_in: finding.seen_in.clone(),
        }
    }
}
