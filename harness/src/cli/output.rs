//! Where a report goes, and the exit code that it gives.

use std::process::ExitCode;

use super::Failure;
use crate::check::{Report, Verdict};
use crate::report::{self, Format};

#[derive(clap::Args)]
pub struct Output {
    /// The format of standard output
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Output {
    pub fn prepare(&self) -> Result<(), Failure> {
        Ok(())
    }

    pub fn finish(&self, report: Report) -> Result<ExitCode, Failure> {
        anstream::println!("{}", report::render(&report, self.format));
        Ok(match report.verdict() {
            Verdict::Pass => ExitCode::SUCCESS,
            Verdict::Fail => ExitCode::FAILURE,
            Verdict::Incomplete => super::failure::INCOMPLETE.into(),
        })
    }
}
