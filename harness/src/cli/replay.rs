//! `ctxcheck replay`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::CliError;
use super::common::{Common, find_rule};
use super::output::Reports;
use super::progress::Progress;
use super::selection::use_real_host;
use crate::check::{self, Finding, Plan};
use crate::config::Level;
use crate::report::{self, Format};
use crate::scenario::Scenario;

#[derive(clap::Args)]
pub struct Args {
    /// A saved finding, or any scenario file
    #[arg(value_name = "FINDING.yaml")]
    finding: PathBuf,
    #[command(flatten)]
    common: Common,
    /// Wait for a Node debugger, with deadlines off
    #[arg(long, conflicts_with_all = ["exec", "real_host"])]
    inspect: bool,
    /// Show what the engine was given and what it returned
    #[arg(long)]
    trace: bool,
    /// Play on the OpenClaw that is installed in this folder, in place of the model
    #[arg(long, value_name = "DIR", conflicts_with_all = ["hosts", "exec"])]
    real_host: Option<PathBuf>,
    #[command(flatten)]
    reports: Reports,
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    let scenario = Scenario::read(&args.finding)?;
    let (saved, mut common) = (scenario.finding.clone(), args.common);
    if let Some(saved) = &saved {
        if common.exec.is_none() {
            common.target = common.target.or(saved.target.clone());
        }
        if common.config.is_empty() {
            common.config = saved.config.iter().map(PathBuf::from).collect();
        }
        if common.hosts.is_empty() {
            common.hosts.clone_from(&saved.hosts);
        }
    }
    let mut plan = common.plan()?;
    plan.groups = vec![scenario.with_forerunners()];
    if let Some(saved) = &saved {
        plan.rules = vec![find_rule(&saved.rule).map_err(CliError::Usage)?];
    }
    plan.origin.findings = None;
    plan.setup.inspect = args.inspect;
    if args.inspect {
        plan.jobs = 1;
    }
    let plan = use_real_host(plan, args.real_host.as_deref())?;
    let output = args.reports.prepare()?;
    let mut report =
        check::run(&Plan { keeps_traces: args.trace, ..plan.clone() }, &Progress::new(&plan))?;
    // The saved finding fails a replay even if it is advice, unless only errors are to fail.
    let is_saved = |it: &&Finding| saved.as_ref().is_some_and(|saved| it.has_cause(&saved.cause));
    if let Some(shown) = report.findings.iter().find(is_saved)
        && plan.fail_on != Level::Error
    {
        report.fail_on = report.fail_on.max(shown.level);
    }
    Ok(output.finish_with(report, |report, format, sink| match format {
        Format::Text => sink.write_all(report::render_briefly(report).as_bytes()),
        _ => report::write(report, format, sink),
    }))
}
