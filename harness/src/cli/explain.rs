//! `ctxcheck explain`

use std::process::ExitCode;

use super::common::find_rule;
use super::{CliError, print};
use crate::report::manual;
use crate::rules;

#[derive(clap::Args)]
pub struct Args {
    /// A rule's id, such as commit/retry-not-duplicate, or a family, such as commit
    rule: String,
}

pub fn run(Args { rule: id }: Args) -> Result<ExitCode, CliError> {
    let family: Vec<_> = rules::all().filter(|it| it.family().eq_ignore_ascii_case(&id)).collect();
    if family.is_empty() {
        print::out(&manual::explain(find_rule(&id).map_err(CliError::Usage)?))?;
    } else {
        print::out(&manual::list(&family))?;
    }
    Ok(ExitCode::SUCCESS)
}
