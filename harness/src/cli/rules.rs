//! `ctxcheck rules`

use std::process::ExitCode;

use super::{CliError, print};
use crate::report::manual;
use crate::rules;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    let rules: Vec<_> = rules::all().collect();
    print::out(&match args.format {
        Format::Text => manual::list(&rules),
        Format::Json => manual::json(&rules),
        Format::Markdown => manual::markdown(&rules),
    })?;
    Ok(ExitCode::SUCCESS)
}
