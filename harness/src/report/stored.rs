//! Reads a JSON report again, as far as a baseline needs it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::json::SCHEMA;
use crate::check::{Found, Outcome, Results, ScenarioResult, Shortfall};
use crate::config::Level;
use crate::contract::HostId;
use crate::rules::{self, Status};

#[derive(Deserialize)]
pub struct StoredReport {
    pub plugin: String,
    pub target: String,
    pub interrupted: bool,
    pub incomplete: Vec<Shortfall>,
    findings: Vec<Finding>,
    rules: BTreeMap<String, String>,
    scenarios: Vec<Scenario>,
    stale: Vec<Stale>,
}

/// The fields that say what kind of report this is. They are read first.
#[derive(Deserialize)]
struct Header {
    schema: u32,
    campaign: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Finding {
    rule: String,
    cause: String,
    level: Level,
    scenario: String,
    host: HostId,
    seen_in: BTreeMap<HostId, Vec<String>>,
    fails: bool,
    confirmed: bool,
    intermittent: bool,
    replayed: bool,
    can_be_baselined: bool,
}

#[derive(Deserialize)]
struct Scenario {
    name: String,
    identity: String,
    host: HostId,
    outcome: String,
}

#[derive(Deserialize)]
struct Stale {
    rule: String,
    scenario: String,
    host: HostId,
}

impl StoredReport {
    pub fn read(path: &Path) -> Result<Self, String> {
        let text =
            std::fs::read_to_string(path).map_err(|cause| format!("cannot read it: {cause}"))?;
        let text = text.trim_start_matches('\u{feff}');
        let unfit = |error: serde_json::Error| {
            let (line, column) = (error.line(), error.column());
            format!(
                "it is not what this release writes with `ctxcheck run --report json=FILE` \
                 (line {line}, column {column})"
            )
        };
        match serde_json::from_str(text).map_err(unfit)? {
            Header { schema: SCHEMA, campaign: None } => serde_json::from_str(text).map_err(unfit),
            Header { schema: SCHEMA, .. } => {
                Err("it comes from a search, whose cases no run plays; \
                give the saved findings to `ctxcheck baseline --suite`"
                    .into())
            }
            Header { schema, .. } => {
                Err(format!("it has schema {schema}, and this ctxcheck reads schema {SCHEMA}"))
            }
        }
    }

    /// Says whether the run failed for a finding that no baseline excuses.
    pub fn has_inexcusable_finding(&self) -> bool {
        self.findings.iter().any(|it| it.fails && !it.can_be_baselined)
    }

    pub fn results(&self) -> Results {
        let unselected =
            rules::all().map(|rule| rule.id).filter(|id| !self.rules.contains_key(*id));
        let mut findings = Vec::from_iter(self.findings.iter().map(Finding::found));
        findings.sort_by_key(|it| it.level);
        Results {
            findings,
            scenarios: self.scenarios.iter().map(|it| self.result_of(it)).collect(),
            unselected_rules: unselected.collect(),
        }
    }

    fn result_of(&self, scenario: &Scenario) -> ScenarioResult {
        let outcome = match scenario.outcome.as_str() {
            "passed" => Outcome::Passed,
            "failed" => Outcome::Failed,
            other => Outcome::NotExercised(other.into()),
        };
        let mut result = ScenarioResult {
            name: scenario.name.clone(),
            identity: scenario.identity.clone(),
            host: scenario.host,
            outcome,
            statuses: Vec::new(),
            elapsed: Duration::ZERO,
        };
        if result.has_run() {
            result.statuses.extend(rules::all().map(|it| (it.id, self.status(it.id, scenario))));
        }
        result
    }

    /// Returns a rule's status in one scenario, as far as the report shows it.
    fn status(&self, rule: &str, Scenario { name, host, .. }: &Scenario) -> Status {
        let shows = |it: &Finding| {
            it.rule == rule && it.seen_in.get(host).is_some_and(|it| it.contains(name))
        };
        let is_stale = |it: &Stale| (&*it.rule, &it.scenario, &it.host) == (rule, name, host);
        match self.rules.get(rule).map(String::as_str) {
            _ if self.findings.iter().any(shows) => Status::Failed,
            _ if self.stale.iter().any(is_stale) => Status::Passed,
            Some("passed") => Status::Passed,
            Some("not-applicable") => Status::NotApplicable,
            _ => Status::NotExercised,
        }
    }
}

impl Finding {
    fn found(&self) -> Found {
        let places = self
            .seen_in
            .iter()
            .flat_map(|(host, names)| names.iter().map(|it| (*host, it.clone())));
        Found {
            rule: self.rule.clone(),
            cause: self.cause.clone(),
            raw_cause: self.cause.clone(),
            version_1_cause: None,
            level: self.level,
            // A run that is not interrupted replays every finding that needs it to count.
            is_established: self.confirmed || self.intermittent || !self.replayed,
            is_intermittent: self.intermittent,
            can_be_baselined: self.can_be_baselined,
            place: (self.host, self.scenario.clone()),
            seen_in: places.collect(),
        }
    }
}
