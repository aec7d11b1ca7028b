//! `ctxcheck run`.

use std::process::ExitCode;

use super::common::{Common, interrupt_on_signals};
use super::output::Output;
use super::progress::Progress;
use super::selection::Selection;
use super::{CliError, watch};
use crate::check::{self, Interrupt, Plan};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    selection: Selection,
    /// Run again when the plugin changes, starting with the scenarios that failed
    #[arg(long, conflicts_with = "real_host")]
    watch: bool,
    /// Show what the engine was given and what it returned. It needs --scenario or --suite
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    if args.trace && args.selection.is_default() {
        let help = "the traces of a whole run are too long to read: add `--scenario NAME`. \
                    `ctxcheck scenarios` lists the names";
        return Err(CliError::Usage(help.into()));
    }
    let plan = |interrupt: Interrupt| -> Result<Plan, CliError> {
        let plan = args.selection.narrow(args.common.plan_with(interrupt)?)?;
        Ok(Plan { keeps_traces: args.trace, replays_every_finding: false, ..plan })
    };
    if args.watch {
        return watch::run(&plan, &args.selection, &args.output);
    }
    let plan = plan(interrupt_on_signals())?;
    let output = args.output.prepare(&plan)?;
    let plan = Plan { baseline: output.baseline.clone(), ..plan };
    let progress = Progress::new(&plan).with_findings(args.output.reports(), &plan.baseline);
    let report = check::run(&plan, &progress)?;
    drop(progress);
    Ok(output.finish(report))
}
