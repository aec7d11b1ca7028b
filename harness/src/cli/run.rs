//! `ctxcheck run`.

use std::process::ExitCode;

use super::Failure;
use super::common::Common;
use super::output::Output;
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
    args.output.prepare()?;
    args.output.finish(check::run(&plan, &())?)
}
