//! `ctxcheck baseline`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::baseline_file::{BaselineFile, is_present};
use super::common::Common;
use super::output::exit_code;
use super::progress::Progress;
use super::selection::Selection;
use super::{CliError, print};
use crate::check::{self, Baseline, BaselineEntry, Results, Verdict};
use crate::engine::Target;
use crate::report::{self, Format, StoredReport};

const INEXCUSABLE: &str = "No baseline excuses a fault that leaves other scenarios unplayed.";
/// The arguments that only say how to play scenarios.
const PLAYING: [&str; 13] = [
    "exec",
    "hosts",
    "config",
    "fail_on",
    "jobs",
    "shard",
    "show_output",
    "keep_state",
    "suites",
    "scenarios",
    "quick",
    "rules",
    "real_host",
];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    file: BaselineFile,
    /// Take the findings from a JSON report instead of running the scenarios
    #[arg(long, value_name = "REPORT.json", conflicts_with_all = PLAYING)]
    from: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    match &args.from {
        Some(report) => from_report(&args, report),
        None => from_run(&args),
    }
}

fn from_run(args: &Args) -> Result<ExitCode, CliError> {
    let plan = args.selection.narrow(args.common.plan()?)?;
    let path = required(args.file.path(&plan)?)?;
    // A file that cannot be read stops the command before the run.
    let old = is_present(&path).then(|| Baseline::read(&path)).transpose()?.unwrap_or_default();
    let mut report = check::run(&plan, &Progress::new(&plan))?;

    let (old, new) = match report.interrupted {
        true => (old.clone(), old),
        false => Baseline::update(&path, &Results::from(&report))?,
    };
    new.apply(&mut report);
    if report.verdict() != Verdict::Pass {
        print::out(&(report::render(&report, Format::Text) + "\n"))?;
    }
    let mut lines = changes(&old, &new);
    lines.push(summary(&old, &new, &path));
    if report.findings.iter().any(|finding| !finding.can_be_baselined()) {
        lines.push(INEXCUSABLE.into());
    }
    print::lines(&lines)?;
    Ok(exit_code(report.verdict(), true))
}

fn from_report(args: &Args, file: &Path) -> Result<ExitCode, CliError> {
    let refuse =
        |problem: String| CliError::Usage(format!("the report {}: {problem}", file.display()));
    let report = StoredReport::read(file).map_err(refuse)?;
    if report.interrupted {
        return Err(refuse("its run was interrupted; run it to its end".into()));
    }
    let named = args.common.target.as_ref().unwrap_or(&report.target);
    let path = required(args.file.path_for(named, || target_of(&report, named).map_err(refuse))?)?;
    if is_present(&path) {
        Baseline::read(&path)?;
    }
    let (old, new) = Baseline::update(&path, &report.results())?;

    let mut lines = changes(&old, &new);
    lines.push(summary(&old, &new, &path));
    lines.extend(report.incomplete.iter().map(|it| format!("incomplete: {it}")));
    lines.extend(report.has_inexcusable_finding().then(|| INEXCUSABLE.into()));
    print::lines(&lines)?;
    let verdict = match () {
        () if report.has_inexcusable_finding() => Verdict::Fail,
        () if !report.incomplete.is_empty() => Verdict::Incomplete,
        () => Verdict::Pass,
    };
    Ok(exit_code(verdict, true))
}

/// Finds the engine that a report is about. Nothing is started.
fn target_of(report: &StoredReport, named: &str) -> Result<Target, String> {
    let target = match Target::exec(named) {
        Ok(command) if command.name() == report.plugin => command,
        _ => Target::find(named)
            .map_err(|error| format!("{error}; name the plugin, or give `--baseline FILE`"))?,
    };
    match target.name() {
        name if name == report.plugin => Ok(target),
        name => Err(format!("it is about `{}`, and {named} is `{name}`", report.plugin)),
    }
}

fn required(path: Option<PathBuf>) -> Result<PathBuf, CliError> {
    let help = "a built-in engine has no baseline of its own: give `--baseline FILE`";
    path.ok_or_else(|| CliError::Usage(help.into()))
}

fn matching_entry<'a>(entry: &BaselineEntry, other: &'a Baseline) -> Option<&'a BaselineEntry> {
    other.entries().iter().find(|it| it.key() == entry.key())
}

/// Returns a line for each entry that was removed or added, or whose level changed. A removed entry
/// is named by its scenario, since a cause from an old file may hold a secret.
fn changes(old: &Baseline, new: &Baseline) -> Vec<String> {
    let removed = old.entries().iter().filter(|it| matching_entry(it, new).is_none());
    let removed = removed.map(|it| format!("- {} (in {})", it.rule, it.scenario));
    let others = new.entries().iter().filter_map(|it| match (matching_entry(it, old), it.level) {
        (None, _) => Some(format!("+ {} ({})", it.rule, it.cause)),
        (Some(before), Some(level)) if before.level != it.level => {
            Some(format!("~ {} (in {}) now has the level {}", it.rule, it.scenario, level.name()))
        }
        _ => None,
    });
    removed.chain(others).collect()
}

fn summary(old: &Baseline, new: &Baseline, path: &Path) -> String {
    let state = if old == new { "unchanged" } else { "written" };
    format!("{} is {state}; entries: {}", path.display(), new.entries().len())
}
