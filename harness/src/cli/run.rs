//! `ctxcheck run`.

use std::process::ExitCode;

use super::Failure;
use super::common::Common;
use super::output::Output;
use super::progress::Progress;
use super::selection::Selection;
use crate::check;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let plan = args.selection.narrow(args.common.plan()?)?;
    let output = args.output.prepare(&plan)?;
    let report = check::run(&plan, &Progress::new(&plan))?;
    Ok(output.finish(report))
}
