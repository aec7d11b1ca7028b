//! `ctxcheck corpus`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use indicatif::ProgressBar;

use super::common::Common;
use super::error::INCOMPLETE;
use super::{CliError, print};
use crate::atomic;
use crate::check::Plan;
use crate::fuzz::{Contents, Corpus, CorpusError, Reach, Survey};
use crate::report::{self, inert_line};

const CORPORA: &str = ".ctxcheck/corpus";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Copy the cases of some corpora into another
    Merge {
        /// The corpora to copy from
        #[arg(required = true, value_name = "DIR")]
        from: Vec<PathBuf>,
        /// The corpus to copy into. It is created if it does not exist
        #[arg(long, value_name = "DIR")]
        into: PathBuf,
    },
    /// Remove the cases that add no coverage and no finding to cheaper ones
    #[command(alias = "minimize")]
    Minimise(Played),
    /// Play the corpus, and show how much of the engine it covers
    Coverage(Played),
}

#[derive(clap::Args)]
#[command(mut_arg("shard", |arg| arg.hide(true)), mut_arg("fail_on", |arg| arg.hide(true)))]
struct Played {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    files: Files,
}

#[derive(clap::Args)]
pub struct Files {
    /// The corpus folder [default: .ctxcheck/corpus/PLUGIN-ID]
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Write the engine's coverage as LCOV
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    match args.action {
        Action::Merge { from, into } => merge(&from, &into),
        Action::Minimise(played) => survey(&played, true),
        Action::Coverage(played) => survey(&played, false),
    }
}

fn merge(from: &[PathBuf], into: &Path) -> Result<ExitCode, CliError> {
    let sources = from.iter().map(|folder| Corpus::open(folder)).collect::<Result<Vec<_>, _>>()?;
    let (merged, mut added) = (Corpus::create(into)?, 0);
    for source in sources {
        for entry in read(&source)?.entries {
            added += usize::from(merged.add(&entry.case)?);
        }
    }
    let (into, total) = (into.display().to_string(), merged.read()?.entries.len());
    print::out(&format!("{}: cases {total}, of them new {added}\n", inert_line(&into)))?;
    Ok(ExitCode::SUCCESS)
}

fn survey(args: &Played, minimises: bool) -> Result<ExitCode, CliError> {
    let mut plan = args.common.plan()?;
    let probes = plan.setup.probes.insert(Arc::default()).clone();
    args.files.prepare()?;
    let corpus = Corpus::open(&args.files.corpus(&plan))?;
    let mut entries = read(&corpus)?.entries;
    entries.retain(|entry| args.common.hosts.is_empty() || plan.hosts.contains(&entry.case.host));

    let (played, bar) = (entries.len(), ProgressBar::new(entries.len() as u64));
    let survey = Survey::of(&plan, entries, &|| bar.inc(1));
    bar.finish_and_clear();
    let survey = survey?;
    let obstacle = match () {
        () if plan.interrupt.is_raised() => Some("interrupted".into()),
        () if played == 0 => Some("the corpus has no case to play".into()),
        () if survey.reach.branches(&probes).reached == 0 => {
            Some("the engine gave no coverage".into())
        }
        () => survey.obstacle().filter(|_| minimises),
    };
    if let Some(obstacle) = obstacle.map(|it| inert_line(&plan.setup.config.redact(&it))) {
        print::err(&format!("incomplete: {obstacle}. The corpus is as it was.\n"));
        return Ok(INCOMPLETE.into());
    }

    args.files.write_lcov(&plan, &survey.reach)?;
    let mut summary = format!("cases played {played}");
    if minimises {
        let mut removed = 0;
        for entry in survey.redundant() {
            removed += usize::from(corpus.remove(entry)?);
        }
        summary += &format!(", removed {removed}, kept {}", played - removed);
    }
    let table = report::coverage_table(&survey.reach.by_file(&probes, plan.setup.target.root()));
    print::out(&format!("{table}\n\n{summary}\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn read(corpus: &Corpus) -> Result<Contents, CliError> {
    let contents = corpus.read()?;
    contents
        .skipped
        .iter()
        .for_each(|problem| print::err(&format!("left out: {}\n", inert_line(problem))));
    Ok(contents)
}

impl Files {
    pub fn corpus(&self, plan: &Plan) -> PathBuf {
        let id = plan.setup.target.name().chars().take(64);
        let name: String = id.map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).collect();
        self.corpus.clone().unwrap_or_else(|| Path::new(CORPORA).join(name))
    }

    /// Fails before the work, and not after it, if the LCOV file cannot be written.
    pub fn prepare(&self) -> Result<(), CliError> {
        self.lcov.iter().try_for_each(|path| {
            atomic::check_writable(path).map_err(|cause| unwritable(path, &cause))
        })
    }

    pub fn write_lcov(&self, plan: &Plan, reach: &Reach) -> Result<(), CliError> {
        let (Some(path), Some(probes)) = (&self.lcov, &plan.setup.probes) else { return Ok(()) };
        let (target, here) =
            (&plan.setup.target, Path::new(".").canonicalize().unwrap_or_default());
        let folder =
            target.folder().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
        let text = reach.lcov(probes, target.root(), folder.strip_prefix(here).unwrap_or(&folder));
        atomic::write(path, &text).map_err(|cause| unwritable(path, &cause))
    }
}

fn unwritable(path: &Path, cause: &std::io::Error) -> CliError {
    CliError::Usage(format!("cannot write {}: {cause}", path.display()))
}

impl From<CorpusError> for CliError {
    fn from(error: CorpusError) -> Self {
        Self::Usage(error.to_string())
    }
}
