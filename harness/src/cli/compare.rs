//! `ctxcheck compare`

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use super::common::{Common, interrupt_on_signals};
use super::output::{Reports, exit_code};
use super::progress::Progress;
use super::selection::{name_apart, read_suite};
use super::{CliError, print};
use crate::backend::Endpoint;
use crate::check::Plan;
use crate::compare::{self, Limits, PriceOptions, Settings};
use crate::contract::HostId;
use crate::report::comparison;
use crate::scenario::{self, Scenario};

const SUMMARY_CACHE: &str = ".ctxcheck/summaries";
/// A variable of our own, so that no provider's key is sent to another's endpoint by mistake.
const KEY_VARIABLE: &str = "CTXCHECK_API_KEY";

#[derive(clap::Args)]
pub struct Args {
    /// Plugins, as for `run`. The others are compared with the first
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Also compare a program that speaks the wire protocol, after the plugins
    #[arg(long, value_name = "COMMAND")]
    exec: Vec<String>,
    /// A ctxcheck.toml or an openclaw.json for target N, from 1, or for all [default: each plugin's own]
    #[arg(long, value_name = "[N=]FILE", value_parser = ConfigFile::parse)]
    config: Vec<ConfigFile>,
    /// A built-in workload or suite, a scenario file, or a folder of them [default: long-chat, coding and several-days]
    #[arg(long = "suite", value_name = "NAME|FILE")]
    suites: Vec<String>,
    /// The host profile
    #[arg(long, value_name = "PROFILE", default_value = "newest", ignore_case = true)]
    host: HostId,
    /// How many engine processes run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// An OpenAI-compatible address that writes the summaries, such as http://localhost:8080/v1. Its key is read from CTXCHECK_API_KEY
    #[arg(long, value_name = "URL", requires = "endpoint_model")]
    endpoint: Option<String>,
    /// The name of the model at that endpoint
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    endpoint_model: Option<String>,
    /// Scales the share of facts that a scripted summary keeps
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = compare::non_negative, conflicts_with = "endpoint")]
    summary_detail: f64,
    /// Also play with summaries that keep half and twice as much, and show how the ranking moves
    #[arg(long, conflicts_with = "endpoint")]
    sensitivity: bool,
    #[command(flatten)]
    reports: Reports,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    prices: PriceOptions,
}

#[derive(Clone)]
struct ConfigFile {
    /// The position of its target, from 1. `None` stands for every target.
    position: Option<usize>,
    path: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode, CliError> {
    let plans = args.plans()?;
    args.reports.allow_only(&comparison::FORMATS)?;
    args.reports.prepare()?;
    let key = std::env::var(KEY_VARIABLE).ok().filter(|key| !key.is_empty());
    let endpoint = args.endpoint.as_deref().zip(args.endpoint_model.clone());
    let settings = Settings {
        host: args.host,
        workloads: args.workloads()?,
        prices: args.prices.into(),
        summary_detail: args.summary_detail,
        shows_sensitivity: args.sensitivity,
        limits: args.limits,
        endpoint: endpoint
            .map(|(url, model)| Endpoint::new(url, model, key, SUMMARY_CACHE.into()))
            .map(Arc::new),
    };
    let progress = Progress::new(&plans[0]);
    let compared = compare::run(plans, &settings, &progress)?;
    drop(progress);
    if let Some(endpoint) = &settings.endpoint {
        let sent = endpoint.requests();
        print::err(&format!(
            "requests to the endpoint: {sent}; its answers are in {SUMMARY_CACHE}\n"
        ));
    }
    let is_delivered = args
        .reports
        .deliver(|format, sink| sink.write_all(comparison::render(&compared, format).as_bytes()));
    Ok(exit_code(compared.verdict, is_delivered))
}

impl Args {
    fn plans(&self) -> Result<Vec<Plan>, CliError> {
        let plugins = self.targets.iter().map(|it| (Some(it.clone()), None));
        let targets: Vec<_> =
            plugins.chain(self.exec.iter().map(|it| (None, Some(it.clone())))).collect();
        if targets.len() < 2 {
            let help = "name at least two targets, as in `ctxcheck compare builtin:legacy .`";
            return Err(CliError::Usage(help.into()));
        }
        let mut positions = self.config.iter().filter_map(|file| file.position);
        if let Some(position) = positions.find(|it| !(1..=targets.len()).contains(it)) {
            let count = targets.len();
            return Err(CliError::Usage(format!("`--config` names target {position} of {count}")));
        }
        let interrupt = interrupt_on_signals();
        let plan = |((target, exec), position)| {
            let own = self.config.iter().filter(|it| it.position.is_none_or(|it| it == position));
            let config = own.map(|file| file.path.clone()).collect();
            let common = Common { target, exec, config, jobs: self.jobs, ..Common::default() };
            Common { ignores_this_folder: common.exec.is_none(), ..common }
                .plan_with(interrupt.clone())
        };
        targets.into_iter().zip(1..).map(plan).collect()
    }

    fn workloads(&self) -> Result<Vec<Scenario>, CliError> {
        let built_in = scenario::workloads();
        if self.suites.is_empty() {
            return Ok(built_in);
        }
        let mut chosen = Vec::new();
        for name in &self.suites {
            match built_in.iter().find(|it| it.name.eq_ignore_ascii_case(name)) {
                Some(workload) => chosen.push(workload.clone()),
                None => chosen.extend(read_suite(name, &scenario::builtin())?),
            }
        }
        Ok(name_apart(chosen))
    }
}

impl ConfigFile {
    fn parse(text: &str) -> Result<Self, std::convert::Infallible> {
        let numbered =
            text.split_once('=').and_then(|(number, path)| Some((number.parse().ok()?, path)));
        Ok(Self {
            position: numbered.map(|it| it.0),
            path: numbered.map_or(text, |it| it.1).into(),
        })
    }
}
