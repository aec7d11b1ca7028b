//! `ctxcheck run --watch`

mod files;
mod outputs;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use self::files::Files;
use super::common::interrupt_on_signals;
use super::output::Output;
use super::progress::Progress;
use super::selection::Selection;
use super::{CliError, print};
use crate::check::{self, Interrupt, Plan, Report};
use crate::contract::HostId;
use crate::report::{self, Format};

/// Polling works alike on every system and on mounted folders.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

type MakePlan<'a> = &'a dyn Fn(Interrupt) -> Result<Plan, CliError>;
/// The host and the scenario of each finding that failed the last run.
type Failed = BTreeSet<(HostId, String)>;

/// Returns the exit code of the last run that ended, once the user stops it.
pub fn run(
    make: MakePlan<'_>,
    selection: &Selection,
    output: &Output,
) -> Result<ExitCode, CliError> {
    let stop = interrupt_on_signals();
    let reports = output.reports().paths().map(Path::to_owned).collect();
    let mut files = Files::new(&make(stop.clone())?, &Vec::from_iter(selection.paths()), reports);
    let (mut failed, mut code) = (Failed::new(), super::error::INCOMPLETE.into());
    while !stop.is_raised() {
        let changed = Interrupt::default();
        let plan = make(changed.clone()).inspect(|plan| files.follow(plan));
        thread::scope(|scope| {
            scope.spawn(|| {
                while !stop.is_raised() && !files.have_changed() {
                    thread::sleep(POLL_INTERVAL);
                }
                changed.cancel();
            });
            let ended = plan.and_then(|plan| round(plan, selection, output, &mut failed));
            if !changed.is_raised() {
                code = ended.unwrap_or_else(CliError::report);
                print::err("watching for changes; Ctrl-C stops\n");
            }
        });
    }
    Ok(code)
}

/// Plays what failed last time, then the quick selection, and then everything. It stops at the first
/// of these that fails.
fn round(
    plan: Plan,
    selection: &Selection,
    output: &Output,
    failed: &mut Failed,
) -> Result<ExitCode, CliError> {
    let prepared = output.prepare(&plan)?;
    let plan = &Plan { baseline: prepared.baseline.clone(), ..plan };
    let play = |plan: &Plan| -> Result<Report, CliError> {
        let progress = Progress::new(plan).with_findings(output.reports(), &prepared.baseline);
        let mut report = check::run(plan, &progress)?;
        prepared.baseline.apply(&mut report);
        Ok(report)
    };
    if !failed.is_empty() {
        let report = play(&Plan { only: Some(failed.clone()), ..plan.clone() })?;
        if report.interrupted {
            return Ok(ExitCode::FAILURE);
        }
        if !failures(&report).is_empty() {
            print::err(&report::render(&report, Format::Text));
            print::err("Only the scenarios that had failed were played.\n");
            return Ok(ExitCode::FAILURE);
        }
        let played = report.scenarios.iter().filter(|it| it.has_run());
        let lines = played
            .map(|it| format!("now passes: {} on {}\n", report::inert_line(&it.name), it.host));
        print::err(&lines.collect::<String>());
    }
    if selection.is_default() {
        let report = play(&plan.clone().quick())?;
        if report.interrupted {
            return Ok(ExitCode::FAILURE);
        }
        *failed = failures(&report);
        if !failed.is_empty() {
            return Ok(prepared.finish(report));
        }
        print::err("the quick selection passes\n");
    }
    print::err("playing every scenario\n");
    let report = play(plan)?;
    // A change may end the run early, and what it has found is still the best place to start.
    if !report.interrupted || !failures(&report).is_empty() {
        *failed = failures(&report);
    }
    Ok(if report.interrupted { ExitCode::FAILURE } else { prepared.finish(report) })
}

fn failures(report: &Report) -> Failed {
    let failing = report.findings.iter().filter(|finding| report.fails(finding));
    failing.map(|finding| (finding.trace.host, finding.scenario.clone())).collect()
}
