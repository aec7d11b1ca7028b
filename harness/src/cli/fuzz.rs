//! `ctxcheck fuzz`.

use std::io::IsTerminal;
use std::num::NonZero;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::common::Common;
use super::corpus::Files;
use super::output::Output;
use super::{CliError, print};
use crate::check::Finding;
use crate::fuzz::{Campaign, CampaignStatus, Corpus, Kind, Listener};
use crate::report::inert_line;

/// Where there is no terminal to redraw, a line is written this often.
const SECONDS_PER_LINE: u64 = 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    /// How long to search and to examine the findings, such as 90s, 10m or 2h [default: 60s, or no limit with --cases]
    #[arg(long, value_parser = parse_time)]
    time: Option<Duration>,
    /// Stop after this many cases
    #[arg(long, value_name = "N")]
    cases: Option<NonZero<u64>>,
    /// Random seed [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The kind of input to generate [default: both]
    #[arg(long = "target", value_name = "KIND", ignore_case = true)]
    kinds: Vec<Kind>,
    /// Stop at the first finding that fails the run
    #[arg(long)]
    fail_fast: bool,
    /// Generate cases without instrumenting the plugin or using its coverage
    #[arg(long, conflicts_with = "lcov")]
    blind: bool,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    let seed = args.seed.unwrap_or_else(|| u64::from(uuid::Uuid::new_v4().as_fields().0));
    let mut campaign = Campaign::new(args.common.plan()?, seed);
    let output = args.output.prepare(&campaign.plan)?;
    args.files.prepare()?;
    campaign.corpus = Some(Corpus::create(&args.files.corpus(&campaign.plan))?);
    campaign.kinds.retain(|kind| args.kinds.is_empty() || args.kinds.contains(kind));
    campaign.fail_fast = args.fail_fast;
    campaign.plan.baseline = output.baseline.clone();
    campaign.cases = args.cases.map_or(u64::MAX, NonZero::get);
    campaign.time = args.time.or(args.cases.map(|_| Duration::MAX)).unwrap_or(campaign.time);
    campaign.plan.setup.probes.take_if(|_| args.blind);

    print::err(&format!("seed: {seed}\n"));
    let progress = Progress::new(args.common.show_output);
    let outcome = campaign.run(&progress);
    progress.bar.finish_and_clear();
    let outcome = outcome?;
    let written = args.files.write_lcov(&campaign.plan, &outcome.reach);
    let code = output.finish(outcome.report);
    written.map(|()| code)
}

pub(super) fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let with_unit = if text.parse::<f64>().is_ok() { text + "s" } else { text };
    let time = with_unit.parse::<jiff::SignedDuration>().ok().filter(|time| time.is_positive());
    time.map(jiff::SignedDuration::unsigned_abs)
        .ok_or("write a time above zero, such as 90s, 10m or 2h")
}

struct Progress {
    bar: ProgressBar,
    lines_written: AtomicU64,
}

impl Progress {
    fn new(shares_terminal: bool) -> Self {
        let is_redrawn = std::io::stderr().is_terminal() && !shares_terminal;
        let bar = if is_redrawn { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        let style =
            ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
        Self { bar: bar.with_style(style), lines_written: AtomicU64::new(0) }
    }
}

impl Listener for Progress {
    fn tick(&self, status: CampaignStatus) {
        let due = status.elapsed.as_secs() / SECONDS_PER_LINE;
        if !self.bar.is_hidden() {
            self.bar.set_message(line(status));
            self.bar.tick();
        } else if self.lines_written.swap(due, Ordering::Relaxed) < due {
            print::err(&format!("{}\n", line(status)));
        }
    }

    fn found(&self, finding: &Finding, seen_after: Duration) {
        let (seconds, rule, replay) =
            (seen_after.as_secs(), finding.rule.id, inert_line(&finding.replay));
        self.bar.suspend(|| print::err(&format!("{seconds}s: found {rule}: {replay}\n")));
    }
}

fn line(status: CampaignStatus) -> String {
    let CampaignStatus { elapsed, cases, branches, corpus, findings, is_finishing } = status;
    if cases == 0 {
        return format!("{}s: loading the engine", elapsed.as_secs());
    }
    let rate = cases as f64 / elapsed.as_secs_f64().max(0.1);
    let coverage = branches.map_or("no coverage".into(), |share| format!("branches {share}"));
    let end = if is_finishing { "; shrinking" } else { "" };
    let seconds = elapsed.as_secs();
    format!(
        "{seconds}s: cases {cases} ({rate:.1}/s), {coverage}, corpus {corpus}, findings {findings}{end}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_as_people_write_it() {
        let seconds = |text| parse_time(text).ok().map(|time| time.as_secs_f64());
        let good = ["90", "90s", "1.5m", "1M 30S", " 90 seconds ", "90000ms"];
        assert_eq!(good.map(seconds), [Some(90.0); 6]);
        assert_eq!(["0", "-5s", "soon", "", "nan", "1e99"].map(seconds), [None; 6]);
    }
}
