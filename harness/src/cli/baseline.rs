//! `ctxcheck baseline`.

use std::path::Path;
use std::process::ExitCode;

use super::baseline_file::{BaselineFile, is_present};
use super::common::Common;
use super::output::exit_code;
use super::progress::Progress;
use super::selection::Selection;
use super::{CliError, print};
use crate::check::{self, Baseline, BaselineEntry, Verdict};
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

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    let plan = args.selection.narrow(args.common.plan()?)?;
    let path = args.file.path(&plan)?.ok_or_else(|| {
        CliError::Usage(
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
