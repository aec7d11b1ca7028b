//! Where a run's reports go, and the exit code that follows.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;

use super::baseline::BaselineFile;
use super::failure::{INCOMPLETE, USAGE};
use super::{Failure, print};
use crate::atomic;
use crate::check::{Plan, Report, Verdict};
use crate::config::did_you_mean;
use crate::report::{self, Format};

/// The reports of a run that the baseline applies to.
#[derive(clap::Args)]
pub struct Output {
    #[command(flatten)]
    reports: Reports,
    #[command(flatten)]
    baseline: BaselineFile,
    /// Let no baseline excuse a finding
    #[arg(long, conflicts_with = "baseline")]
    no_baseline: bool,
}

#[derive(clap::Args)]
pub struct Reports {
    /// The format of standard output
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Printed,
    /// Also write a report: junit, sarif, html, markdown, json or text
    #[arg(long = "report", value_name = "KIND=FILE", value_parser = ReportFile::parse)]
    files: Vec<ReportFile>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Printed {
    #[default]
    Text,
    Json,
}

#[derive(Clone)]
struct ReportFile {
    format: Format,
    path: PathBuf,
}

impl Output {
    /// Finds a bad baseline or an unwritable path now, and not after the run.
    pub fn prepare(&self, plan: &Plan) -> Result<Prepared<'_>, Failure> {
        let baseline =
            if self.no_baseline { Default::default() } else { self.baseline.read(plan)? };
        Ok(Prepared { baseline, ..self.reports.prepare()? })
    }
}

impl Reports {
    pub fn prepare(&self) -> Result<Prepared<'_>, Failure> {
        let mut taken = std::collections::HashSet::new();
        for file in &self.files {
            atomic::try_out(&file.path).map_err(|cause| file.unwritable(&cause))?;
            if !taken.insert(std::path::absolute(&file.path).ok()) {
                let path = file.path.display();
                return Err(Failure::Usage(format!("two reports would be written to {path}")));
            }
        }
        Ok(Prepared { reports: self, baseline: Default::default() })
    }
}

pub struct Prepared<'a> {
    reports: &'a Reports,
    pub baseline: crate::check::Baseline,
}

impl Prepared<'_> {
    /// Every report that can be written is, whatever becomes of the others.
    pub fn finish(self, mut report: Report) -> ExitCode {
        self.baseline.apply(&mut report);
        let written = self.reports.files.iter().map(|file| file.write(&report));
        let mut failures: Vec<Failure> = written.filter_map(Result::err).collect();
        let format = match self.reports.format {
            Printed::Text => Format::Text,
            Printed::Json => Format::Json,
        };
        if let Err(failure) = print::out(&report::render(&report, format)) {
            print::err(&report::render(&report, Format::Text));
            failures.push(failure);
        }
        let is_delivered = failures.is_empty();
        for failure in failures {
            failure.report();
        }
        match report.verdict() {
            Verdict::Pass | Verdict::Incomplete if !is_delivered => USAGE.into(),
            verdict => exit_code(verdict),
        }
    }
}

pub fn exit_code(verdict: Verdict) -> ExitCode {
    match verdict {
        Verdict::Pass => ExitCode::SUCCESS,
        Verdict::Fail => ExitCode::FAILURE,
        Verdict::Incomplete => INCOMPLETE.into(),
    }
}

impl ReportFile {
    fn parse(text: &str) -> Result<Self, String> {
        let (kind, path) = text.split_once('=').unwrap_or((text, ""));
        let format = Format::from_str(kind, true).map_err(|_| {
            let kinds = Format::value_variants().iter().filter_map(Format::to_possible_value);
            let kinds: Vec<_> = kinds.map(|it| it.get_name().to_owned()).collect();
            let guess = did_you_mean(kind, kinds.iter().map(String::as_str));
            format!("KIND is one of {}{guess}", kinds.join(", "))
        })?;
        match path {
            "" => Err(format!("name the file too: {kind}=FILE")),
            "-" => Err("`--format` chooses what standard output gets".into()),
            path => Ok(Self { format, path: path.into() }),
        }
    }

    fn write(&self, report: &Report) -> Result<(), Failure> {
        let text = report::render_for_file(report, self.format);
        atomic::write(&self.path, &text).map_err(|cause| self.unwritable(&cause))
    }

    fn unwritable(&self, cause: &std::io::Error) -> Failure {
        Failure::Usage(format!("cannot write the report {}: {cause}", self.path.display()))
    }
}
