//! Turns scenarios into a verdict: scheduling, confirming, shrinking and the baseline.

mod baseline;
mod baseline_entry;
pub mod build;
mod campaign;
mod causes;
mod confirm;
mod control;
mod evidence;
mod figures;
mod finding;
mod groups;
mod hints;
mod idle;
mod interrupt;
mod investigate;
mod kept_traces;
mod loading;
mod locate;
mod losses;
mod new_finding;
mod plan;
mod redact;
mod report;
mod reproduce;
mod run;
mod sample;
mod save;
mod shortfall;
mod shrink;
mod spare_shard;
mod stage;
mod tally;
mod unplayed;
mod workers;

pub use self::baseline::{Baseline, BaselineError, Found, Results};
pub use self::baseline_entry::BaselineEntry;
pub use self::campaign::{CampaignFigures, FileCoverage, Share};
pub use self::finding::{Candidate, CodePlace, Excerpt, Finding, Suspicion};
pub use self::groups::groups;
pub use self::interrupt::Interrupt;
pub use self::investigate::investigate;
pub use self::kept_traces::KeptTraces;
pub use self::plan::{Origin, Plan, Shard, Watcher};
pub use self::report::{
    ExcusedChecks, Figures, MemoryFigures, MethodFigures, Outcome, Report, ScenarioResult, Subject,
    Support, Verdict,
};
pub use self::run::run;
pub use self::shortfall::Shortfall;
pub use self::shrink::shrink;
pub use self::stage::{Played, Sighting, Stage, judge};
pub use self::tally::Tally;
pub use self::workers::{in_parallel, on_local_runtime};
