//! `ctxcheck run --watch`

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, SystemTime};

use walkdir::{DirEntry, WalkDir};

use super::common::interrupt_on_signals;
use super::output::Output;
use super::progress::Progress;
use super::{CliError, print};
use crate::check::{self, Interrupt, Plan, Report};
use crate::contract::HostId;
use crate::report::{self, Format};

/// Polling works alike on every system and on mounted folders, and a plugin has few files.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const IGNORED_FOLDERS: [&str; 4] = ["node_modules", "target", "coverage", "ctxcheck-snapshots"];
/// The shell may be writing our own output to such a file.
const IGNORED_ENDINGS: [&str; 3] = ["log", "out", "txt"];

type MakePlan<'a> = &'a dyn Fn(Interrupt) -> Result<Plan, CliError>;
/// The host and the scenario of each finding that failed the last run.
type Failed = BTreeSet<(HostId, String)>;

struct Files {
    roots: Vec<PathBuf>,
    /// The reports that a run writes.
    ignored: Vec<PathBuf>,
}

/// Returns the exit code of the last run that ended, once the user stops it.
pub fn run(make: MakePlan<'_>, suites: Vec<&Path>, output: &Output) -> Result<ExitCode, CliError> {
    let stop = interrupt_on_signals();
    let files = Files::of(&make(stop.clone())?, suites, output);
    let (mut failed, mut code) = (Failed::new(), super::error::INCOMPLETE.into());
    while !stop.is_raised() {
        let (before, changed) = (files.versions(), Interrupt::default());
        thread::scope(|scope| {
            scope.spawn(|| {
                while !stop.is_raised() && files.versions() == before {
                    thread::sleep(POLL_INTERVAL);
                }
                changed.cancel();
            });
            let ended = make(changed.clone()).and_then(|plan| round(&plan, output, &mut failed));
            if !changed.is_raised() {
                code = ended.unwrap_or_else(CliError::report);
                print::err("watching for changes; Ctrl-C stops\n");
            }
        });
    }
    Ok(code)
}

/// Plays what failed last time, and then everything if that passes.
fn round(plan: &Plan, output: &Output, failed: &mut Failed) -> Result<ExitCode, CliError> {
    let prepared = output.prepare(plan)?;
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
        print::err(&(lines.collect::<String>() + "playing every scenario\n"));
    }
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

impl Files {
    fn of(plan: &Plan, suites: Vec<&Path>, output: &Output) -> Self {
        // A packed plugin is one file, and an `--exec` engine is taken to live in this folder.
        let named = Some(Path::new(&plan.origin.target)).filter(|path| path.is_file());
        let plugin = plan.setup.target.folder().or(named).unwrap_or(Path::new("."));
        let configs = plan.origin.config.iter().map(Path::new);
        let absolute = |path: &Path| std::path::absolute(path).ok();
        Self {
            roots: configs.chain(suites).chain([plugin]).filter_map(absolute).collect(),
            ignored: output.reports().paths().filter_map(absolute).collect(),
        }
    }

    /// Returns each file's time of change and size.
    fn versions(&self) -> BTreeMap<PathBuf, (SystemTime, u64)> {
        let is_watched = |entry: &DirEntry| {
            let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
            let is_ignored = name.starts_with('.')
                || IGNORED_FOLDERS.contains(&&*name)
                || path
                    .extension()
                    .is_some_and(|it| IGNORED_ENDINGS.iter().any(|ending| it == *ending))
                || self.ignored.iter().any(|report| report == path);
            entry.depth() == 0 || !is_ignored
        };
        let entries = self
            .roots
            .iter()
            .flat_map(|root| WalkDir::new(root).into_iter().filter_entry(is_watched));
        let version = |entry: DirEntry| {
            let file = entry.path().metadata().ok().filter(|it| it.is_file())?;
            Some((entry.into_path(), (file.modified().ok()?, file.len())))
        };
        entries.flatten().filter_map(version).collect()
    }
}
