//! The arguments of every command that runs an engine.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};

use super::CliError;
use crate::check::{self, Interrupt, Origin, Plan, Shard};
use crate::config::{self, Config, Level, did_you_mean};
use crate::contract::HostId;
use crate::engine::Target;
use crate::host::Setup;
use crate::rules::{self, Rule};

const FINDINGS: &str = ".ctxcheck/findings";

#[derive(clap::Args, Clone, Default)]
pub struct Common {
    /// A plugin's folder, entry file or packed .tgz, or builtin:NAME
    pub target: Option<String>,
    /// Check a program that speaks the wire protocol, in place of a plugin
    #[arg(long, value_name = "COMMAND", conflicts_with = "target")]
    pub exec: Option<String>,
    /// A host profile [default: the newest in the plugin's range, and a sample of the scenarios on the others]
    #[arg(long = "host", value_name = "PROFILE", ignore_case = true)]
    pub hosts: Vec<HostId>,
    /// A ctxcheck.toml or an openclaw.json [default: the plugin's ctxcheck.toml, else this folder's]
    #[arg(long, value_name = "FILE")]
    pub config: Vec<PathBuf>,
    /// The lowest level of a finding that fails the run
    #[arg(long, value_name = "LEVEL", default_value = "warning", ignore_case = true)]
    pub fail_on: FailOn,
    /// How many engine processes run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    /// Run only shard I of N, such as 2/4
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Print what the engine logs
    #[arg(long)]
    pub show_output: bool,
    /// Keep the engine's scratch home, and say where it is
    #[arg(long)]
    pub keep_state: bool,
    /// Whether the current folder's ctxcheck.toml is not for this target.
    #[arg(skip)]
    pub ignores_this_folder: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum FailOn {
    Error,
    #[default]
    Warning,
}

impl Common {
    /// Every built-in scenario and rule. From now on, Ctrl-C and SIGTERM raise the plan's interrupt.
    pub fn plan(&self) -> Result<Plan, CliError> {
        self.plan_with(interrupt_on_signals())
    }

    pub fn plan_with(&self, interrupt: Interrupt) -> Result<Plan, CliError> {
        let (named, target) = match (&self.target, &self.exec) {
            (_, Some(command)) => (command, Target::exec(command)?),
            (Some(path), None) => (path, Target::find(path)?),
            (None, None) => {
                let help =
                    "name the plugin to check, as in `ctxcheck run .`, or give `--exec 'COMMAND'`";
                return Err(CliError::Usage(help.into()));
            }
        };
        let mut config = self.read_config(&target)?;
        let mut named = named.clone();
        if self.exec.is_some() {
            config.secrets.collect_command(&named);
            named = config.secrets.credentials().redact(&named);
        }
        let mut setup = Setup::new(target, Arc::new(config));
        (setup.show_output, setup.keep_state) = (self.show_output, self.keep_state);

        let mut plan = Plan::new(setup);
        if !self.hosts.is_empty() {
            plan.hosts = HostId::ALL.into_iter().filter(|host| self.hosts.contains(host)).collect();
        }
        Ok(Plan {
            samples_other_hosts: self.hosts.is_empty(),
            contract_only_advises: self.hosts.is_empty(),
            may_add_hosts: self.hosts.is_empty(),
            jobs: self.jobs.map_or(plan.jobs, NonZero::get),
            shard: self.shard.unwrap_or_default(),
            fail_on: match self.fail_on {
                FailOn::Error => Level::Error,
                FailOn::Warning => Level::Warning,
            },
            origin: Origin {
                target: named,
                exec: self.exec.is_some(),
                config: self.config.iter().map(|path| path.display().to_string()).collect(),
                findings: Some(FINDINGS.into()),
            },
            interrupt,
            ..plan
        })
    }

    fn read_config(&self, target: &Target) -> Result<Config, CliError> {
        let mut files = self.config.clone();
        if !files.iter().any(|file| config::is_toml(file)) && !target.is_legacy() {
            let here = (!self.ignores_this_folder).then_some(Path::new(""));
            let folders = target.root().into_iter().chain(here);
            let found = folders.map(|folder| config::find_file(&folder.join(config::FILE_NAME)));
            files.extend(found.filter_map(Result::transpose).next().transpose()?);
        }
        let mut config = Config::read(&files)?;
        for (id, setting) in std::mem::take(&mut config.rules) {
            let rule = find_rule(&id).map_err(|problem| {
                CliError::Usage(format!("[rules] in {}: {problem}", config::FILE_NAME))
            })?;
            config.rules.insert(rule.id.into(), setting);
        }
        Ok(config)
    }
}

pub fn find_rule(id: &str) -> Result<&'static Rule, String> {
    rules::find(id).ok_or_else(|| {
        let hint = did_you_mean(id, rules::all().map(|rule| rule.id));
        let hint = if hint.is_empty() { "; `ctxcheck rules` lists them" } else { &hint };
        format!("there is no rule `{id}`{hint}")
    })
}

/// Returns once the handlers are in place, so that no signal can leave a scratch folder behind.
pub fn interrupt_on_signals() -> Interrupt {
    let interrupt = Interrupt::default();
    let raised = interrupt.clone();
    let (installed, is_installed) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        check::on_local_runtime(async {
            let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
            let mut signals = kinds.map(|kind| signal(kind).expect("these signals can be handled"));
            _ = installed.send(());
            futures_util::future::select_all(signals.iter_mut().map(|it| Box::pin(it.recv())))
                .await;
            raised.raise();
        });
    });
    _ = is_installed.recv();
    interrupt
}

/// A path in the plugin's folder or, where the author has none, in the current one.
pub fn beside_plugin(plan: &Plan, name: &str) -> PathBuf {
    beside(plan.setup.target.folder(), name)
}

/// A path in a folder or else in the current one, as short as it can be written.
pub fn beside(folder: Option<&Path>, name: &str) -> PathBuf {
    let path = folder.unwrap_or(Path::new("")).join(name);
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(&path).into()
}
