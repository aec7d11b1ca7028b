//! `ctxcheck scenarios`

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::selection::own_scenarios;
use super::{CliError, print};
use crate::catalogue;
use crate::inert::inert_json;
use crate::report::inert_line;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder, whose own scenarios are listed too
    #[arg(default_value = ".")]
    folder: PathBuf,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Listing,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Listing {
    #[default]
    Text,
    Json,
}

pub fn run(Args { folder, format }: Args) -> Result<ExitCode, CliError> {
    if !folder.is_dir() {
        return Err(CliError::Usage(format!("{} is no folder", folder.display())));
    }
    let scenarios = [catalogue::fixed(false), own_scenarios(&folder)?].concat();
    let text = match format {
        Listing::Json => inert_json(&Vec::from_iter(scenarios.iter().map(|it| {
            json!({ "name": it.name, "about": it.about, "file": it.source.as_ref().map(|it| &it.path) })
        }))),
        Listing::Text => {
            let width = scenarios.iter().map(|it| it.name.chars().count()).max().unwrap_or(0);
            let lines = scenarios.iter().map(|it| format!("{:width$}  {}", it.name, it.about));
            lines.map(|line| inert_line(&line) + "\n").collect()
        }
    };
    print::out(&text)?;
    Ok(ExitCode::SUCCESS)
}
