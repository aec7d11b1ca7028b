//! From scenarios to a verdict: scheduling, confirming, shrinking and the baseline.

mod baseline;
mod campaign;
mod finding;
mod report;

pub use self::baseline::{Baseline, BaselineError};
pub use self::campaign::{CampaignFigures, FileCoverage, Share};
pub use self::finding::{CodePlace, Excerpt, Finding};
pub use self::report::{
    Excuse, Figures, MethodFigures, Outcome, Report, ScenarioResult, Subject, Support, Verdict,
};
