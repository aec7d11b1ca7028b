//! The arguments that name the two builds of a diff.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use crate::check::{Interrupt, Plan, on_local_runtime};
use crate::cli::common::{Common, interrupt_on_signals};
use crate::cli::{CliError, print};
use crate::config::FILE_NAME;
use crate::contract::HostId;
use crate::diff::Checkout;

#[derive(clap::Args)]
pub struct Builds {
    /// The old and the new plugin, as for `run`. With --base, only the new one [default with --base: .]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// A program that speaks the wire protocol, in place of a plugin. If the other build is a plugin, this is the new build
    #[arg(long, value_name = "COMMAND")]
    exec: Vec<String>,
    /// Take the old build from this git revision, and build it with `diff.build` of ctxcheck.toml
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// A host profile [default: as for `run` on the new build]
    #[arg(long = "host", value_name = "PROFILE", ignore_case = true)]
    hosts: Vec<HostId>,
    /// A ctxcheck.toml or an openclaw.json for both builds [default: each one's ctxcheck.toml, else this folder's]
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// How many engine processes run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

impl Builds {
    pub fn new_plan(&self) -> Result<Plan, CliError> {
        let new = match (&self.base, &self.named()[..]) {
            (Some(_), []) => self.common(Some(".".into()), None),
            (Some(_), [new]) | (None, [_, new]) => new.clone(),
            _ => {
                let help = "name two builds, as in `ctxcheck diff old new`, or one and a revision, \
                            as in `ctxcheck diff --base main .`";
                return Err(CliError::Usage(help.into()));
            }
        };
        new.plan_with(interrupt_on_signals())
    }

    /// The checkout, if there is one, must outlive the plan's use.
    pub fn old_plan(&self, new: &Plan) -> Result<(Plan, Option<Checkout>), CliError> {
        let Some(revision) = &self.base else {
            return Ok((self.named()[0].plan_with(new.interrupt.clone())?, None));
        };
        let here = std::env::current_dir().unwrap_or_default();
        let folder = new.setup.target.folder().or(new.origin.exec.then_some(&here));
        let folder = folder.ok_or_else(|| {
            CliError::Usage("`--base` needs the plugin's folder in a repository".into())
        })?;
        let build = new.setup.config.diff.build.as_deref();
        let checkout = check_out(folder, revision, build, &new.interrupt)
            .map_err(|problem| CliError::Usage(new.setup.config.redact(&problem)))?;

        let old = match self.exec.first() {
            Some(command) => {
                let folder = checkout.folder.to_string_lossy();
                let folder = shlex::try_quote(&folder).unwrap_or_default();
                self.common(None, Some(format!("cd {folder} || exit 127\n{command}")))
            }
            None => {
                let named = self.targets.first().and_then(|it| Path::new(it).canonicalize().ok());
                let file = named.as_deref().and_then(|it| it.strip_prefix(folder).ok());
                let path = checkout.folder.join(file.unwrap_or(Path::new("")));
                self.common(Some(path.components().as_path().display().to_string()), None)
            }
        };
        let mut plan = old.plan_with(new.interrupt.clone()).map_err(|error| match error {
            CliError::Usage(problem) => {
                let problem = problem.replace(&*checkout.folder.to_string_lossy(), revision);
                let help =
                    format!("\nIf it must be built, set `build` under `[diff]` in {FILE_NAME}.");
                CliError::Usage(problem + if build.is_none() { &help } else { "" })
            }
            other => other,
        })?;
        // A configuration that the base does not have yet is the new build's.
        if !plan.setup.config.folder.starts_with(&checkout.folder) {
            plan.setup.config = new.setup.config.clone();
        }
        plan.origin.target.clone_from(revision);
        Ok((plan, Some(checkout)))
    }

    /// Returns the start of a command that compares the same builds.
    pub fn command(&self, old: &Plan, new: &Plan) -> Vec<String> {
        let mut words = vec!["ctxcheck", "diff"];
        let base = self.base.as_deref().map(|revision| ["--base", revision]);
        words.extend(base.into_iter().flatten());
        for origin in [&old.origin, &new.origin].into_iter().skip(base.iter().count()) {
            words.extend(origin.exec.then_some("--exec").into_iter().chain([&*origin.target]));
        }
        words.extend(new.origin.config.iter().flat_map(|file| ["--config", file]));
        words.into_iter().map(String::from).collect()
    }

    fn named(&self) -> Vec<Common> {
        let plugins = self.targets.iter().map(|it| self.common(Some(it.clone()), None));
        plugins.chain(self.exec.iter().map(|it| self.common(None, Some(it.clone())))).collect()
    }

    fn common(&self, target: Option<String>, exec: Option<String>) -> Common {
        let (hosts, config) = (self.hosts.clone(), self.config.clone());
        Common { target, exec, hosts, config, jobs: self.jobs, ..Common::default() }
    }
}

fn check_out(
    folder: &Path,
    revision: &str,
    build: Option<&str>,
    interrupt: &Interrupt,
) -> Result<Checkout, String> {
    let work = async {
        let checkout = Checkout::new(folder, revision).await?;
        if let Some(command) = build {
            print::err("building the old side\n");
            let built = checkout.build(command).await;
            built.map_err(|problem| format!("`diff.build` failed for `{revision}`: {problem}"))?;
        }
        Ok(checkout)
    };
    on_local_runtime(async {
        tokio::select! {
            biased;
            () = interrupt.raised() => Err("interrupted before the old build was ready".into()),
            checkout = work => checkout,
        }
    })
}
