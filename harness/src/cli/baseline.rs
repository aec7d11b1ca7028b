//! `ctxcheck baseline`, and where the other commands find its file.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::common::Common;
use super::output::exit_code;
use super::progress::Progress;
use super::selection::Selection;
use super::{Failure, print};
use crate::check::{self, Baseline, BaselineEntry, BaselineError, Plan, Verdict};
use crate::config;
use crate::report::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    file: BaselineFile,
}

#[derive(clap::Args)]
pub struct BaselineFile {
    /// The findings to put up with [default: the plugin's ctxcheck-baseline.toml]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let plan = args.selection.narrow(args.common.plan()?)?;
    let path = args.file.path(&plan)?.ok_or_else(|| {
        Failure::Usage(
            "a built-in engine has no baseline of its own: give `--baseline FILE`".into(),
        )
    })?;
    // A file that cannot be read stops the command before the run.
    let old = is_present(&path).then(|| Baseline::read(&path)).transpose()?.unwrap_or_default();
    let mut report = check::run(&plan, &Progress::new(&plan))?;

    let (old, new) =
        if report.interrupted { (old.clone(), old) } else { Baseline::update(&path, &report)? };
    new.apply(&mut report);
    if report.verdict() != Verdict::Pass {
        print::out(&(report::render(&report, Format::Text) + "\n"))?;
    }
    let mut lines: Vec<_> = changes(&old, &new, &path).iter().map(|it| report.clean(it)).collect();
    if report.findings.iter().any(|finding| !finding.can_be_baselined()) {
        lines.push("No baseline excuses a fault that leaves other scenarios unplayed.".into());
    }
    print::lines(&lines)?;
    Ok(exit_code(report.verdict(), true))
}

fn changes(old: &Baseline, new: &Baseline, path: &Path) -> Vec<String> {
    let only_in = |one: &Baseline, other: &Baseline, sign: char| -> Vec<String> {
        let is_in_other =
            |it: &BaselineEntry| other.entries().iter().any(|twin| twin.key() == it.key());
        let entries = one.entries().iter().filter(|it| !is_in_other(it));
        entries.map(|it| format!("{sign} {} ({})", it.rule, it.cause)).collect()
    };
    let state = if old == new { "unchanged" } else { "written" };
    let summary = format!("{} is {state}; entries: {}", path.display(), new.entries().len());
    [only_in(old, new, '-'), only_in(new, old, '+'), vec![summary]].concat()
}

impl BaselineFile {
    /// A file that was named must exist. The default one need not.
    pub fn read(&self, plan: &Plan) -> Result<Baseline, Failure> {
        let path = self.path(plan)?.filter(|path| self.baseline.is_some() || is_present(path));
        Ok(path.map(|path| Baseline::read(&path)).transpose()?.unwrap_or_default())
    }

    fn path(&self, plan: &Plan) -> Result<Option<PathBuf>, Failure> {
        if self.baseline.is_some() || plan.origin.target.starts_with("builtin:") {
            return Ok(self.baseline.clone());
        }
        let usual = beside_plugin(plan, Baseline::FILE_NAME);
        Ok(config::find_file(&usual)?.or(Some(usual)))
    }
}

/// A link that leads nowhere is present, so that reading it fails.
fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// A path in the plugin's folder or, where the author has none, in the current one.
pub fn beside_plugin(plan: &Plan, name: &str) -> PathBuf {
    let path = plan.setup.target.folder().unwrap_or(Path::new("")).join(name);
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(&path).into()
}

impl From<BaselineError> for Failure {
    fn from(error: BaselineError) -> Self {
        Self::Usage(error.to_string())
    }
}
