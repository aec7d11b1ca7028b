//! `ctxcheck diff`

mod builds;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use self::builds::Builds;
use super::fuzz::parse_time;
use super::output::{Output, exit_code};
use super::progress::Progress;
use super::selection::Selection;
use super::{CliError, print};
use crate::atomic;
use crate::check::{Plan, Watcher};
use crate::compare::{Limits, PriceOptions};
use crate::config::Level;
use crate::diff::{self, Observer, Settings};
use crate::report;

const FOLDER: &str = ".ctxcheck/diff";

#[derive(clap::Args)]
#[command(mut_arg("real_host", |it| it.hide(true)))]
pub struct Args {
    #[command(flatten)]
    builds: Builds,
    #[command(flatten)]
    selection: Selection,
    /// The lowest level of a new or worse finding that fails the diff. `change` also fails on a change of behaviour
    #[arg(long, value_name = "LEVEL", default_value = "warning", ignore_case = true)]
    fail_on: FailOn,
    /// How long to search for inputs that reach changed lines, or on which the builds differ. 0 skips the search [default: 60s, or 20s if the sessions show a change]
    #[arg(long, value_name = "TIME", value_parser = time_or_zero)]
    search_time: Option<Duration>,
    /// How long to test the upgrade with a kill at each write. 0 skips the upgrade test
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = time_or_zero)]
    upgrade_time: Duration,
    /// Play the old build even if its results are cached, and do not cache them
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    prices: PriceOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Change,
}

/// Says on standard error what the diff is doing.
struct ProgressPrinter;

impl Observer for ProgressPrinter {
    fn begin(&self, activity: &str) {
        print::err(&format!("{activity}\n"));
    }

    fn run(&self, activity: &str, plan: &Plan) -> Box<dyn Watcher> {
        self.begin(activity);
        Box::new(Progress::new(plan))
    }
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    if args.selection.has_real_host() {
        let why = "`diff` needs plays that repeat exactly, which only the modelled hosts give";
        return Err(CliError::Usage(why.into()));
    }
    let reports = args.output.reports();
    reports.allow_only(&report::diff::FORMATS)?;
    let mut new = args.selection.narrow(args.builds.new_plan()?)?;
    new.fail_on = if args.fail_on == FailOn::Error { Level::Error } else { Level::Warning };
    let baseline = args.output.prepare(&new)?.baseline;
    let (old, _checkout) = args.builds.old_plan(&new)?;
    // If this fails, so will the files beside it, and the report says so.
    _ = atomic::write(&Path::new(FOLDER).join(".gitignore"), "*\n");
    let settings = Settings {
        folder: FOLDER.into(),
        command: args.builds.command(&old, &new),
        uses_cache: !args.no_cache,
        fails_on_change: args.fail_on == FailOn::Change,
        search_time: args.search_time,
        upgrade_time: args.upgrade_time,
        baseline,
        limits: args.limits,
        prices: args.prices.into(),
    };
    let diff = diff::run(old, new, &settings, &ProgressPrinter)?;
    let is_delivered = reports
        .deliver(|format, sink| sink.write_all(report::diff::render(&diff, format).as_bytes()));
    Ok(exit_code(diff.verdict(), is_delivered))
}

fn time_or_zero(text: &str) -> Result<Duration, &'static str> {
    match text.trim() {
        "0" | "0s" => Ok(Duration::ZERO),
        time => parse_time(time).map_err(|_| "write 0, or a time such as 90s or 10m"),
    }
}
