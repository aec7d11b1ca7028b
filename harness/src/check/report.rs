//! Everything that a run found, and the one verdict that follows from it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::hints::FunctionCoverage;
use super::{BaselineEntry, CampaignFigures, Finding, KeptTraces, Shortfall, redact};
use crate::config::{Config, Level, Secrets};
use crate::contract::{HostId, Method, Operation, Runtime};
use crate::engine::LoadingJudge;
use crate::ledger::FactCounts;
use crate::rules::{Note, RuleStatus, Status};
use crate::scenario::Scenario;

#[derive(Debug, Clone)]
pub struct Report {
    pub subject: Subject,
    pub config: Arc<Config>,
    pub hosts: Vec<HostId>,
    /// Whether an installed OpenClaw played the scenarios.
    pub on_real_host: bool,
    /// The findings, with the most severe first.
    pub findings: Vec<Finding>,
    /// Every selected rule.
    pub rules: Vec<RuleStatus>,
    /// Each scenario that was planned, on each host.
    pub scenarios: Vec<ScenarioResult>,
    pub excused: Vec<ExcusedChecks>,
    /// The backends that the engine called, and that never worked.
    pub failed_backends: Vec<Shortfall>,
    /// The loaders that judged whether the plugin gives an engine. Empty on a real host.
    pub loading: Vec<LoadingJudge>,
    /// Why the host may treat the plugin otherwise than the model, which got an engine from it.
    pub doubt: Option<Shortfall>,
    /// Whether this shard got no scenarios because the run has fewer groups than shards.
    pub is_spare_shard: bool,
    /// Whether only the quick selection of scenarios was played.
    pub is_quick: bool,
    /// Whether the engine's requirements are met, for each runtime and operation.
    pub runtimes: Vec<Support>,
    pub figures: Figures,
    /// With `--trace`, what happened in each scenario.
    pub traces: KeptTraces,
    /// The campaign's statistics. Only `ctxcheck fuzz` sets them.
    pub campaign: Option<CampaignFigures>,
    /// Entries of the baseline whose scenario ran and passed.
    pub stale: Vec<BaselineEntry>,
    /// Information for the user that is not a finding.
    pub notes: Vec<String>,
    /// The least severe level that fails the run.
    pub fail_on: Level,
    pub interrupted: bool,
    pub elapsed: Duration,
}

/// What was checked.
#[derive(Debug, Clone, Default)]
pub struct Subject {
    /// The plugin's id.
    pub name: String,
    /// The target as it was given on the command line.
    pub target: String,
    /// The plugin's folder, if it is one of the author's own folders.
    pub folder: Option<PathBuf>,
    /// The entry file, relative to the plugin's folder.
    pub entry: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct ScenarioResult {
    pub name: String,
    /// The name and, for a generated scenario, a digest of its steps. Generated steps change
    /// between releases.
    pub identity: String,
    pub host: HostId,
    pub outcome: Outcome,
    /// The id and the status of each rule in this scenario. Empty unless every step ran.
    pub statuses: Vec<(&'static str, Status)>,
    pub elapsed: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// Every step ran, with no error or warning.
    Passed,
    Failed,
    /// This host does not support one of the steps, or never used the engine. Holds the reason.
    NotExercised(String),
    /// The scenario was skipped, or stopped before its end.
    Incomplete(Shortfall),
}

/// Checks that count as not exercised, because the call that they concern suffered a failure.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ExcusedChecks {
    pub rule: &'static str,
    /// A description of the failure.
    pub excuse: String,
    pub scenarios: Vec<String>,
}

impl ScenarioResult {
    pub fn new(scenario: &Scenario, host: HostId, outcome: Outcome) -> Self {
        let name = scenario.name.clone();
        let identity = match scenario.source {
            Some(_) => name.clone(),
            None => format!("{name}@{}", hex::encode(&Sha256::digest(scenario.to_yaml())[..3])),
        };
        Self { name, identity, host, outcome, statuses: Vec::new(), elapsed: Duration::ZERO }
    }

    pub fn has_run(&self) -> bool {
        matches!(self.outcome, Outcome::Passed | Outcome::Failed)
    }
}

impl Outcome {
    /// Returns the outcome's priority. If a scenario is played several times, the highest is kept.
    pub(super) fn weight(&self) -> u8 {
        match self {
            Self::NotExercised(_) => 0,
            Self::Passed => 1,
            Self::Failed => 2,
            Self::Incomplete(_) => 3,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Support {
    pub runtime: Runtime,
    pub operation: Operation,
    pub met: bool,
    /// The required capabilities that the runtime lacks.
    pub missing: Vec<String>,
    /// Whether any shipped host acts on an unmet requirement for this operation.
    pub enforced: bool,
}

/// Measurements for the author. They are advice, and differ from run to run.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Figures {
    pub methods: Vec<MethodFigures>,
    /// The longest time for which the engine blocked the event loop, if that was noticeable.
    pub longest_stall_ms: Option<u64>,
    /// How much the memory of the engine's process grew during the longest scenario.
    pub memory_growth_mib: Option<f64>,
    /// The share of the tokens that a provider's prefix cache would serve, compactions included. It
    /// is measured on `memory/long-chat`, or else on the longest scenario.
    pub cacheable_share: Option<f64>,
    pub memory: Option<MemoryFigures>,
    pub functions: Option<FunctionCoverage>,
}

/// What the agent remembers in a long chat, turn by turn.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MemoryFigures {
    pub scenario: &'static str,
    pub host: HostId,
    pub facts: Vec<FactCounts>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MethodFigures {
    pub method: Method,
    pub calls: usize,
    pub median_ms: f64,
    pub slowest_ms: f64,
    /// How many times longer a call takes when the history is four times as long.
    pub growth: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Fail,
    Incomplete,
}

impl Report {
    /// Says whether this finding fails the run.
    pub fn fails(&self, finding: &Finding) -> bool {
        finding.is_established() && !finding.baselined && finding.level <= self.fail_on
    }

    pub fn verdict(&self) -> Verdict {
        if self.findings.iter().any(|finding| self.fails(finding)) || !self.stale.is_empty() {
            Verdict::Fail
        } else if !self.shortfalls().is_empty() {
            Verdict::Incomplete
        } else {
            Verdict::Pass
        }
    }

    /// Redacts every text that may quote the engine, apart from its findings and traces.
    pub(super) fn redact(&mut self, secrets: &Secrets) {
        let mut texts = Vec::from_iter(&mut self.notes);
        texts.extend(self.scenarios.iter_mut().filter_map(|it| match &mut it.outcome {
            Outcome::NotExercised(reason) | Outcome::Incomplete(Shortfall { reason, .. }) => {
                Some(reason)
            }
            Outcome::Passed | Outcome::Failed => None,
        }));
        texts.extend(
            self.rules
                .iter_mut()
                .filter_map(|it| it.note.as_mut())
                .map(|(Note::Default(text) | Note::Specific(text) | Note::Excused(text))| text),
        );
        texts.extend(self.excused.iter_mut().map(|it| &mut it.excuse));
        texts.extend(self.failed_backends.iter_mut().flat_map(|it| [&mut it.reason, &mut it.step]));
        texts.extend(self.doubt.iter_mut().map(|it| &mut it.reason));
        texts.extend(self.runtimes.iter_mut().flat_map(|it| &mut it.missing));
        texts.extend(self.figures.functions.iter_mut().flat_map(|it| &mut it.largest_unused));
        texts.into_iter().for_each(|text| *text = redact::clean(secrets, text));
    }

    /// Prepares a text from a trace for output: redacts the user's secrets, and normalises the
    /// markers so that they are the same in every run.
    pub fn clean(&self, text: &str) -> String {
        redact::clean(&self.config.secrets, text)
    }
}
