//! `ctxcheck import`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::error::INCOMPLETE;
use super::{CliError, print};
use crate::report::inert_line;
use crate::scenario::Scenario;
use crate::{atomic, import};

const MAX_LISTED_DAMAGE: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// An exported trajectory's folder, a JSONL transcript, or an agent's SQLite store
    path: PathBuf,
    /// The scenario file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The key or the id of the session, in a store that holds several
    #[arg(long, visible_alias = "session-key", value_name = "KEY")]
    session: Option<String>,
    /// Keep the conversation's words, and not only their sizes
    #[arg(long)]
    keep_text: bool,
    /// The model's context window [default: the smallest common size that fits every request]
    #[arg(long, value_name = "TOKENS")]
    window: Option<u32>,
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    let Args { path, output, session, keep_text, window } = args;
    refuse_to_replace_other_file(&output)?;
    let options = import::Options { session, keep_text, window };
    let imported = import::read(&path, &options).map_err(CliError::Usage)?;
    atomic::write(&output, &imported.scenario.to_yaml())
        .map_err(|cause| CliError::Usage(format!("cannot write {}: {cause}", output.display())))?;

    for problem in imported.damage.iter().take(MAX_LISTED_DAMAGE) {
        print::err(&format!("warning: {}\n", inert_line(problem)));
    }
    let turns = imported.turns;
    let content =
        if keep_text { "the conversation's words" } else { "none of the conversation's text" };
    let mut lines = vec![format!("wrote {}: {turns} turns, with {content}", output.display())];
    let left_out = [
        (imported.skipped, "messages that a scenario cannot express, such as shell runs"),
        (imported.cut, "the oldest turns, since the whole session is too long to play"),
        (imported.damage.len(), "entries that could not be read"),
    ];
    let left_out = left_out.into_iter().filter(|(count, _)| *count > 0);
    lines.extend(left_out.map(|(count, what)| format!("left out: {what}: {count}")));
    print::lines(&lines)?;
    let is_whole = imported.damage.is_empty() && imported.cut == 0;
    Ok(if is_whole { ExitCode::SUCCESS } else { INCOMPLETE.into() })
}

/// A slip of the hand must not replace the session itself.
fn refuse_to_replace_other_file(output: &Path) -> Result<(), CliError> {
    let has_content = output.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    if has_content && Scenario::read(output).is_err() {
        let path = output.display();
        return Err(CliError::Usage(format!(
            "{path} exists and is no scenario: name another file"
        )));
    }
    Ok(())
}
