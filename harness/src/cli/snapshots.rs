//! `ctxcheck snapshots`

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use parking_lot::Mutex;

use super::common::{Common, beside_plugin};
use super::output::exit_code;
use super::progress::Progress;
use super::selection::Selection;
use super::{CliError, print};
use crate::check::{self, Plan, Verdict, Watcher};
use crate::contract::HostId;
use crate::report::snapshots::{Change, ChangeKind, Snapshots};
use crate::report::{self, Format};
use crate::scenario::Scenario;
use crate::trace::{End, Trace};

const FOLDER: &str = "ctxcheck-snapshots";
/// Short scenarios that show a plain turn, tools, a compaction, a reset and a subagent.
const DEFAULT_SCENARIOS: [&str; 5] = [
    "history/three-turns",
    "messages/images",
    "compaction/manual",
    "isolation/reset",
    "subagent/fork",
];
/// One change to an engine often shows in every scenario.
const MAX_DIFFS: usize = 3;
const MAX_DIFF_LINES: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    selection: Selection,
    /// Where the snapshots are [default: the plugin's ctxcheck-snapshots]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Store new and changed snapshots. Refused if the variable CI is set
    #[arg(long)]
    accept: bool,
}

struct Recorder<'a> {
    plan: &'a Plan,
    progress: Progress,
    snapshots: Mutex<Snapshots>,
}

impl Watcher for Recorder<'_> {
    fn planned(&self, total: usize) {
        self.progress.planned(total);
    }

    fn played(&self, scenario: &Scenario, trace: &Trace) {
        self.progress.played(scenario, trace);
        if trace.end == End::Complete {
            let mut snapshots = self.snapshots.lock();
            snapshots.add(&scenario.name, trace, &self.plan.setup.config);
        }
    }
}

pub fn run(mut args: Args) -> Result<ExitCode, CliError> {
    let is_ci = std::env::var("CI").is_ok_and(|it| !["", "0", "false"].contains(&it.as_str()));
    if is_ci && args.accept {
        return Err(CliError::Usage(
            "a person accepts snapshots, and the variable CI is set".into(),
        ));
    }
    args.selection.is_scripted = true;
    let mut plan = args.selection.narrow(args.common.plan()?)?;
    plan.rules.retain(|rule| rule.is_fatal());
    plan.origin.findings = None;
    // Generated scenarios differ from one release of ctxcheck to the next.
    plan.groups.iter_mut().for_each(|group| group.retain(|scenario| scenario.source.is_some()));
    plan.groups.retain(|group| !group.is_empty());

    let folder = args.dir.unwrap_or_else(|| beside_plugin(&plan, FOLDER));
    let snapshots = Snapshots::new(folder.clone(), plan.setup.target.root(), &plan.setup.config);
    let mut obsolete = Vec::new();
    if args.selection.is_default() {
        obsolete = snapshots.without_scenario(plan.groups.iter().flatten().map(|it| &*it.name));
        plan.only = Some(default_choice(&plan, &snapshots));
    }
    let snapshots = Mutex::new(snapshots);
    let recorder = Recorder { plan: &plan, progress: Progress::new(&plan), snapshots };
    let report = check::run(&plan, &recorder)?;
    drop(recorder.progress);
    if report.verdict() != Verdict::Pass {
        print::out(&report::render(&report, Format::Text))?;
        print::lines(&["No snapshot was compared or written.".into()])?;
        return Ok(exit_code(report.verdict(), true));
    }

    let snapshots = recorder.snapshots.into_inner();
    let trouble =
        |cause| CliError::Usage(format!("the snapshots in {}: {cause}", folder.display()));
    let changes = snapshots.changes().map_err(trouble)?.into_iter();
    let (outdated, changes): (Vec<_>, Vec<_>) =
        changes.partition(|change| change.kind == ChangeKind::Outdated && !args.accept);
    if !is_ci {
        snapshots.clear_pending().map_err(trouble)?;
        let keep = if args.accept { Change::accept } else { Change::propose };
        changes.iter().try_for_each(keep).map_err(trouble)?;
    }
    let is_settled = args.accept || changes.is_empty();
    let mut lines = if is_settled { Vec::new() } else { review(&changes) };
    let (same, different) = (snapshots.count() - changes.len(), changes.len());
    let fate = if args.accept { "accepted" } else { "new or changed" };
    lines.push(format!("snapshots in {}: {same} the same, {different} {fate}", folder.display()));
    lines.extend(
        obsolete
            .iter()
            .map(|path| format!("obsolete, since its scenario is gone: {}", path.display())),
    );
    if !outdated.is_empty() {
        lines.push(format!(
            "Snapshots of version 1: {}. They miss long lines, long numbers and the requests to the \
             summariser until `--accept` rewrites them.",
            outdated.len()
        ));
    }
    lines.extend((!is_settled).then(|| "If that is meant, run this again with `--accept`.".into()));
    print::lines(&lines)?;
    Ok(if is_settled { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns a few scenarios that a person can review, and every one that has a snapshot already.
fn default_choice(plan: &Plan, snapshots: &Snapshots) -> BTreeSet<(HostId, String)> {
    let scenarios = plan.groups.iter().flatten();
    let all = plan.hosts.iter().flat_map(|host| scenarios.clone().map(|it| (*host, it)));
    let is_chosen = |(host, scenario): &(HostId, &Scenario)| {
        let is_wanted = DEFAULT_SCENARIOS.contains(&&*scenario.name) || scenario.is_authors();
        let is_sampled_host = plan.samples_other_hosts && *host != plan.hosts[0];
        snapshots.is_stored(*host, &scenario.name) || is_wanted && !is_sampled_host
    };
    all.filter(is_chosen).map(|(host, scenario)| (host, scenario.name.clone())).collect()
}

fn review(changes: &[Change]) -> Vec<String> {
    let (mut lines, mut shown) = (Vec::new(), 0);
    for change in changes {
        let diff = match &change.kind {
            ChangeKind::Different(diff) => Some(diff),
            ChangeKind::New | ChangeKind::Outdated => None,
        };
        let state = if diff.is_some() { "changed" } else { "new" };
        lines.push(format!("{state}: {}", change.path.display()));
        if let Some(diff) = diff.filter(|_| shown < MAX_DIFFS) {
            lines.extend(diff.lines().take(MAX_DIFF_LINES).map(String::from));
            lines.push(if diff.lines().count() > MAX_DIFF_LINES { "…\n" } else { "" }.into());
            shown += 1;
        }
    }
    lines
}
