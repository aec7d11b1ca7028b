//! The `ctxcheck` command: one file for each of its commands.

mod common;
mod failure;
mod output;
mod replay;
mod run;
mod selection;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

pub use self::failure::Failure;

/// Checks and fuzzes OpenClaw context-engine plugins before a release
#[derive(Parser)]
#[command(
    name = "ctxcheck",
    version,
    after_help = "Exit codes: 0 pass, 1 findings, 2 usage or set-up, 3 incomplete"
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Drive an engine through scripted lifecycles, and report its faults
    Run(run::Args),
    /// Play a saved finding again
    Replay(replay::Args),
}

pub fn main() -> ExitCode {
    let ended = failure::catch(|| match Cli::parse().command {
        Command::Run(args) => run::run(args),
        Command::Replay(args) => replay::run(args),
    });
    ended.unwrap_or_else(Failure::report)
}
