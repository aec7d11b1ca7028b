//! Where a run's reports go, and the exit code that follows.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::StripStream;
use clap::ValueEnum;

use super::baseline_file::BaselineFile;
use super::error::{INCOMPLETE, USAGE};
use super::{CliError, print};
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
    /// Ignore the baseline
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
    /// The text, and annotations for GitHub Actions
    Github,
}

#[derive(Clone)]
struct ReportFile {
    format: Format,
    path: PathBuf,
}

impl Output {
    /// Finds a bad baseline or an unwritable path now, and not after the run.
    pub fn prepare(&self, plan: &Plan) -> Result<Prepared<'_>, CliError> {
        let baseline =
            if self.no_baseline { Default::default() } else { self.baseline.read(plan)? };
        Ok(Prepared { baseline, ..self.reports.prepare()? })
    }
}

impl Output {
    pub fn reports(&self) -> &Reports {
        &self.reports
    }
}

impl Reports {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// Refuses the formats that a command cannot write.
    pub fn allow_only(&self, allowed: &[Format]) -> Result<(), CliError> {
        let mut formats = self.files.iter().map(|file| file.format).chain([self.printed()]);
        match formats.find(|format| !allowed.contains(format)) {
            Some(other) => Err(CliError::Usage(format!("this command writes no {other} report"))),
            None => Ok(()),
        }
    }

    /// Writes every report that can be written, and says whether all could.
    pub fn deliver(&self, write: impl Fn(Format, &mut dyn Write) -> io::Result<()>) -> bool {
        let written = self.files.iter().map(|file| file.write(|sink| write(file.format, sink)));
        let mut failures: Vec<CliError> = written.filter_map(Result::err).collect();
        if let Err(failure) = print::out_with(|sink| write(self.printed(), sink)) {
            _ = write(Format::Text, &mut anstream::stderr());
            failures.push(failure);
        }
        failures.into_iter().map(CliError::report).count() == 0
    }

    pub fn printed(&self) -> Format {
        match self.format {
            Printed::Text => Format::Text,
            Printed::Json => Format::Json,
            Printed::Github => Format::Github,
        }
    }
    pub fn prepare(&self) -> Result<Prepared<'_>, CliError> {
        let mut taken = std::collections::HashSet::new();
        for file in &self.files {
            atomic::check_writable(&file.path).map_err(|cause| file.unwritable(&cause))?;
            if !taken.insert(std::path::absolute(&file.path).ok()) {
                let path = file.path.display();
                return Err(CliError::Usage(format!("two reports would be written to {path}")));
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
    pub fn finish(self, report: Report) -> ExitCode {
        self.finish_with(report, report::write)
    }

    pub fn finish_with(
        self,
        mut report: Report,
        write: fn(&Report, Format, &mut dyn Write) -> io::Result<()>,
    ) -> ExitCode {
        self.baseline.apply(&mut report);
        let is_delivered = self.reports.deliver(|format, sink| write(&report, format, sink));
        exit_code(report.verdict(), is_delivered)
    }
}

pub fn exit_code(verdict: Verdict, is_delivered: bool) -> ExitCode {
    match verdict {
        Verdict::Fail => ExitCode::FAILURE,
        _ if !is_delivered => USAGE.into(),
        Verdict::Pass => ExitCode::SUCCESS,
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

    fn write(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), CliError> {
        let without_colours = |file: &mut File| {
            let mut sink = BufWriter::with_capacity(print::BUFFER_BYTES, StripStream::new(file));
            fill(&mut sink).and_then(|()| sink.flush())
        };
        atomic::write_with(&self.path, without_colours).map_err(|cause| self.unwritable(&cause))
    }

    fn unwritable(&self, cause: &io::Error) -> CliError {
        CliError::Usage(format!("cannot write the report {}: {cause}", self.path.display()))
    }
}
