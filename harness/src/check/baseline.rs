//! The findings that an author has put up with for now.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Excuse, Finding, Report};
use crate::atomic;
use crate::config::{self, Level};
use crate::rules::{self, Status};

const VERSION: u32 = 1;
const HEADING: &str =
    "# Findings that do not fail the run. `ctxcheck baseline` writes this file.\n";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u32,
    /// Sorted, and at most one for each rule and cause.
    #[serde(default, rename = "finding", skip_serializing_if = "Vec::is_empty")]
    excuses: Vec<Excuse>,
}

#[derive(Debug, thiserror::Error)]
#[error("the baseline {}: {problem}", path.display())]
pub struct BaselineError {
    path: PathBuf,
    problem: String,
}

/// What is read first: a newer format must be named as such, not as a list of unknown keys.
#[derive(Deserialize)]
struct Outline {
    version: u32,
}

impl Default for Baseline {
    fn default() -> Self {
        Self { version: VERSION, excuses: Vec::new() }
    }
}

impl Baseline {
    /// Its name in a plugin's folder.
    pub const FILE_NAME: &str = "ctxcheck-baseline.toml";

    pub fn read(path: &Path) -> Result<Self, BaselineError> {
        let baseline = config::read_text(path).and_then(|text| Self::parse(&text));
        baseline.map_err(|problem| BaselineError { path: path.into(), problem })
    }

    fn parse(text: &str) -> Result<Self, String> {
        let Outline { version } = toml::from_str(text).map_err(config::explain)?;
        if version != VERSION {
            return Err(format!(
                "this is version {version} of the format, and this ctxcheck reads version {VERSION}"
            ));
        }
        let baseline: Self = toml::from_str(text).map_err(config::explain)?;
        Ok(Self::new(baseline.excuses))
    }

    fn new(mut excuses: Vec<Excuse>) -> Self {
        excuses.sort_by(|one, other| (&one.rule, &one.cause).cmp(&(&other.rule, &other.cause)));
        excuses.dedup_by(|one, other| one.rule == other.rule && one.cause == other.cause);
        Self { version: VERSION, excuses }
    }

    pub fn write(&self, path: &Path) -> Result<(), BaselineError> {
        let text = toml::to_string(self).expect("a baseline holds nothing that TOML cannot");
        atomic::write(path, &format!("{HEADING}{text}")).map_err(|cause| BaselineError {
            path: path.into(),
            problem: format!("cannot write it: {cause}"),
        })
    }

    pub fn excuses(&self) -> &[Excuse] {
        &self.excuses
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        self.excuses.iter().any(|excuse| excuse.covers(finding))
    }

    /// The baseline that excuses this run's errors and warnings. An entry stays as it is unless its
    /// own scenario has cleared it, so a partial run loses nothing and a new release changes nothing.
    pub fn updated(&self, report: &Report) -> Self {
        let stands = |excuse: &&Excuse| match status(report, excuse) {
            Status::NotExercised => true,
            Status::Failed => report.findings.iter().any(|finding| excuse.covers(finding)),
            Status::Passed | Status::NotApplicable => {
                report.findings.iter().any(|finding| excuse.covers(finding) && !finding.confirmed)
            }
        };
        let found = report.findings.iter().filter(|it| it.confirmed && it.level < Level::Advice);
        let found = found.filter(|it| !it.rule.is_fatal());
        Self::new(
            self.excuses.iter().filter(stands).cloned().chain(found.map(Excuse::of)).collect(),
        )
    }

    /// Marks the findings that are excused, and lists the entries that are stale.
    pub fn apply(&self, report: &mut Report) {
        for finding in &mut report.findings {
            finding.baselined = self.covers(finding);
        }
        let is_stale = |excuse: &&Excuse| {
            status(report, excuse) == Status::Passed
                && !report.findings.iter().any(|it| excuse.covers(it))
        };
        report.stale = self.excuses.iter().filter(is_stale).cloned().collect();
        for Excuse { rule, .. } in self.excuses.iter().filter(|it| rules::find(&it.rule).is_none())
        {
            let guess = config::did_you_mean(rule, rules::all().map(|known| known.id));
            report.notes.push(format!("the baseline names `{rule}`, which is no rule{guess}"));
        }
    }
}

impl Excuse {
    fn of(finding: &Finding) -> Self {
        Self {
            rule: finding.rule.id.into(),
            cause: finding.cause.clone(),
            scenario: finding.scenario.clone(),
            host: finding.trace.host,
        }
    }

    /// Nothing excuses a fatal finding, since a run that checked nothing would then pass.
    fn covers(&self, finding: &Finding) -> bool {
        self.rule == finding.rule.id && self.cause == finding.cause && !finding.rule.is_fatal()
    }
}

/// What the entry's rule made of the entry's own scenario and host in this run.
fn status(report: &Report, excuse: &Excuse) -> Status {
    let runs = report
        .scenarios
        .iter()
        .filter(|run| run.name == excuse.scenario && run.host == excuse.host);
    let statuses = runs.flat_map(|run| &run.statuses).filter(|(rule, _)| *rule == excuse.rule);
    statuses.map(|(_, status)| *status).max().unwrap_or(Status::NotExercised)
}
