//! The `ctxcheck` command: one file for each of its commands.

mod baseline;
mod baseline_file;
mod common;
mod compare;
mod completions;
mod corpus;
mod diff;
mod error;
mod explain;
mod fuzz;
mod import;
mod init;
mod output;
mod print;
mod progress;
mod replay;
mod rules;
mod run;
mod scenarios;
mod schema;
mod selection;
mod snapshots;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::error::CliError;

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
    /// Play the same sessions on two builds, and report what the change between them did
    Diff(diff::Args),
    /// Search for faults with generated scenarios, guided by the engine's own code
    Fuzz(fuzz::Args),
    /// Play a saved finding again
    Replay(replay::Args),
    /// Measure what several engines remember and cost, on the same long sessions
    Compare(compare::Args),
    /// Turn a real session into a scenario
    Import(import::Args),
    /// List the scenarios
    Scenarios(scenarios::Args),
    /// List the rules
    Rules(rules::Args),
    /// Explain a rule, and how to satisfy it
    Explain(explain::Args),
    /// Write a configuration and a CI workflow, and a TypeScript engine if there is none yet
    Init(init::Args),
    /// Record today's findings, so that only new ones fail a run
    Baseline(baseline::Args),
    /// Merge, minimise or measure a fuzzing corpus
    Corpus(corpus::Args),
    /// Compare what the model gets in each scenario with stored snapshots
    Snapshots(snapshots::Args),
    /// Print a JSON schema, for an editor or a program
    Schema(schema::Args),
    /// Print completions for a shell
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let ended = error::catch(|| match Cli::parse().command {
        Command::Run(args) => run::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Fuzz(args) => fuzz::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Import(args) => import::run(args),
        Command::Scenarios(args) => scenarios::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Init(args) => init::run(args),
        Command::Baseline(args) => baseline::run(args),
        Command::Corpus(args) => corpus::run(args),
        Command::Snapshots(args) => snapshots::run(args),
        Command::Schema(args) => schema::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
    });
    ended.unwrap_or_else(CliError::report)
}
