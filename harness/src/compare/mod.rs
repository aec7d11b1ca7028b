//! Plays the same workloads on several engines, and measures what each remembers and costs.

mod answers;
mod choice;
mod figures;
mod limits;
mod prices;

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::answers::Answers;
pub use self::choice::Choice;
pub use self::figures::{Figures, WorkloadFigures};
pub use self::limits::Limits;
pub use self::prices::{PriceOptions, Prices, non_negative};
use crate::backend::Endpoint;
use crate::check::{self, Outcome, Plan, Report, Verdict, Watcher};
use crate::config::{Config, RuleSetting};
use crate::contract::{HostId, Method};
use crate::engine::DriverError;
use crate::scenario::script::session_name;
use crate::scenario::{Probe, Scenario, Step};
use crate::trace::{Answer, End, Kind, Notice, Trace};

const SCHEMA: u32 = 1;
/// A workload is long, and a slow engine is no reason to leave it unmeasured.
const MIN_WORKLOAD_SECONDS: f64 = 3_600.0;
/// The factors on the summaries' detail that show how much the ranking depends on it.
const VARIATIONS: [f64; 2] = [0.5, 2.0];

/// What one comparison found.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Comparison {
    /// The version of this format.
    #[schemars(extend("const" = SCHEMA))]
    schema: u32,
    /// It is `pass` also where no limit was set, if every engine was measured.
    pub verdict: Verdict,
    /// Whether a limit was set.
    pub has_limits: bool,
    pub host: HostId,
    pub workloads: Vec<String>,
    /// The real model that wrote the summaries. It is `null` for the scripted one.
    pub summariser: Option<String>,
    /// The factor on the share of facts that a scripted summary keeps. It is `null` for a real model.
    pub summary_detail: Option<f64>,
    pub prices: Prices,
    /// In the order of the command line.
    pub engines: Vec<Engine>,
    /// Each limit that an engine exceeded.
    pub exceeded: Vec<String>,
    pub notes: Vec<String>,
    pub choice: Choice,
    /// The results with half and with twice the summaries' detail, if `--sensitivity` asked for them.
    pub sensitivity: Vec<Variation>,
}

/// The results with summaries of another detail.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Variation {
    pub summary_detail: f64,
    /// The figures over all workloads, in the order of `engines`.
    pub figures: Vec<Figures>,
    pub choice: Choice,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Engine {
    /// The plugin's id, with its position if two targets share one.
    pub name: String,
    /// As the command line named it.
    pub target: String,
    pub status: Status,
    /// Why it has no figures.
    pub reason: Option<String>,
    /// Over all workloads. Each is `null` unless the status is `measured`.
    #[serde(flatten)]
    pub figures: Figures,
    /// The share of facts in the prompt, by their age. The first entry is for an age of one turn.
    pub facts_by_age: Vec<Option<f64>>,
    pub workloads: Vec<WorkloadFigures>,
    /// Whether it has tools that may reach facts, and no recall probe to ask them.
    #[serde(skip)]
    is_unprobed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Measured,
    /// The host served some or all turns without the engine.
    Bypassed,
    /// A backend that the engine calls never worked.
    NoBackend,
    /// A workload did not run to its end.
    Incomplete,
}

/// What every engine is given, and how its figures are judged.
pub struct Settings {
    pub host: HostId,
    pub workloads: Vec<Scenario>,
    pub prices: Prices,
    pub limits: Limits,
    pub endpoint: Option<Arc<Endpoint>>,
    /// A factor on the share of facts that a scripted summary keeps.
    pub summary_detail: f64,
    /// Whether to play again with half and with twice that detail.
    pub shows_sensitivity: bool,
}

/// Measures each workload as it ends, so that no trace is kept.
struct WorkloadMeasurer<'a> {
    settings: &'a Settings,
    watcher: &'a dyn Watcher,
    /// The figures of each workload, or how the host bypassed the engine in it.
    results: Mutex<Vec<Result<WorkloadFigures, String>>>,
}

pub fn run(
    plans: Vec<Plan>,
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<Comparison, DriverError> {
    let factors = if settings.shows_sensitivity { &VARIATIONS[..] } else { &[] };
    watcher.planned(plans.len() * settings.workloads.len() * (1 + factors.len()));
    let plans: Vec<_> = plans.into_iter().map(|plan| prepare(plan, settings)).collect();
    let mut engines = Vec::new();
    for plan in &plans {
        engines.push(measure(plan, settings, watcher)?);
        if let Some(problem) = settings.endpoint.as_deref().and_then(Endpoint::failure) {
            return Err(DriverError::Setup(format!("the endpoint failed: {problem}")));
        }
    }
    let names: Vec<String> = engines.iter().map(|it| it.name.clone()).collect();
    for (engine, position) in engines.iter_mut().zip(1..) {
        if names.iter().filter(|name| **name == engine.name).count() > 1 {
            engine.name += &format!(" ({position})");
        }
    }
    let varied =
        |factor| vary(settings.summary_detail * factor, &plans, &engines, settings, watcher);
    let sensitivity = factors.iter().map(varied).collect::<Result<_, _>>()?;
    let exceeded = settings.limits.exceeded(&engines);
    let is_complete = engines.iter().all(|it| it.status == Status::Measured)
        && settings.limits.can_judge(&engines);
    Ok(Comparison {
        schema: SCHEMA,
        verdict: match (exceeded.is_empty(), is_complete) {
            (false, _) => Verdict::Fail,
            (_, false) => Verdict::Incomplete,
            _ => Verdict::Pass,
        },
        has_limits: settings.limits.is_set(),
        host: settings.host,
        workloads: settings.workloads.iter().map(|it| it.name.clone()).collect(),
        summariser: settings.endpoint.as_ref().map(|it| it.model.clone()),
        summary_detail: settings.endpoint.is_none().then_some(settings.summary_detail),
        prices: settings.prices,
        notes: notes(&engines, settings),
        choice: Choice::among(&engines),
        sensitivity,
        engines,
        exceeded,
    })
}

/// Measures the engines again with summaries of another detail, apart from those that used none.
fn vary(
    summary_detail: f64,
    plans: &[Plan],
    engines: &[Engine],
    settings: &Settings,
    watcher: &dyn Watcher,
) -> Result<Variation, DriverError> {
    let mut varied = engines.to_vec();
    for (plan, engine) in plans.iter().zip(&mut varied) {
        if engine.figures.model_calls.is_some_and(|calls| calls > 0) {
            let mut plan = plan.clone();
            plan.setup.summary_detail = Some(summary_detail);
            engine.figures = measure(&plan, settings, watcher)?.figures;
        }
    }
    let choice = Choice::among(&varied);
    Ok(Variation {
        summary_detail,
        figures: varied.into_iter().map(|it| it.figures).collect(),
        choice,
    })
}

/// Gives each workload a process of its own. Only the rules about loading the plugin apply.
fn prepare(mut plan: Plan, settings: &Settings) -> Plan {
    let mut config = Config::clone(&plan.setup.config);
    config.limits.scenario_seconds = config.limits.scenario_seconds.max(MIN_WORKLOAD_SECONDS);
    if settings.endpoint.is_some() {
        config.limits.deadline_seconds += Endpoint::TIMEOUT.as_secs_f64();
    }
    // Judging a long session takes time, and these findings would be dropped.
    let unused = crate::rules::all().filter(|rule| !rule.is_fatal());
    config.rules.extend(unused.map(|rule| (rule.id.into(), RuleSetting::Off)));
    plan.setup.config = Arc::new(config);
    plan.setup.endpoint.clone_from(&settings.endpoint);
    plan.setup.summary_detail = Some(settings.summary_detail);
    (plan.setup.asks_questions, plan.setup.feed_bypassed) = (true, false);
    plan.hosts = vec![settings.host];
    plan.groups = settings.workloads.iter().map(|it| vec![with_recall(it)]).collect();
    plan.rules = crate::rules::all().filter(|rule| rule.is_fatal()).collect();
    (plan.samples_other_hosts, plan.origin.findings) = (false, None);
    plan
}

/// Ends a workload with the recall probe in each of its sessions.
fn with_recall(workload: &Scenario) -> Scenario {
    let turns = workload.steps.iter().flat_map(Step::turns);
    let sessions: std::collections::BTreeSet<_> =
        turns.map(|turn| session_name(turn.session.as_ref())).collect();
    let probes = sessions.into_iter().map(|it| Step::Recall(Probe { session: Some(it.into()) }));
    Scenario { steps: workload.steps.iter().cloned().chain(probes).collect(), ..workload.clone() }
}

fn measure(plan: &Plan, settings: &Settings, watcher: &dyn Watcher) -> Result<Engine, DriverError> {
    let meter = WorkloadMeasurer { settings, watcher, results: Mutex::default() };
    let report = check::run(plan, &meter)?;
    let results = meter.results.into_inner();
    let bypass = results.iter().filter_map(|it| it.as_ref().err()).min().cloned();
    let (status, reason) = match obstacle(&report, bypass) {
        Some((status, reason)) => (status, Some(report.clean(&reason))),
        None => (Status::Measured, None),
    };
    let mut workloads: Vec<_> =
        results.into_iter().flatten().filter(|_| status == Status::Measured).collect();
    workloads.sort_by_key(|it| settings.workloads.iter().position(|other| other.name == it.name));
    Ok(Engine {
        name: report.subject.name,
        target: report.subject.target,
        status,
        reason,
        figures: Figures::over(&workloads, &settings.prices),
        facts_by_age: figures::facts_by_age(&workloads),
        is_unprobed: plan.setup.config.intent.recall.is_none()
            && workloads.iter().any(|it| it.has_tools),
        workloads,
    })
}

/// Returns why the figures would not be the engine's own.
fn obstacle(report: &Report, bypass: Option<String>) -> Option<(Status, String)> {
    let unfinished = report.scenarios.iter().find_map(|it| match &it.outcome {
        Outcome::Incomplete(why) => Some(format!("{}: {}", it.name, why.reason)),
        Outcome::NotExercised(why) => Some(format!("{}: {why}", it.name)),
        Outcome::Passed | Outcome::Failed => None,
    });
    let unloaded = report.findings.first().map(|it| it.message.clone());
    let backend = report.failed_backends.first().map(|it| it.reason.clone());
    let obstacles = [
        (Status::Bypassed, unloaded.or(bypass)),
        (Status::NoBackend, backend),
        (Status::Incomplete, unfinished),
    ];
    obstacles.into_iter().find_map(|(status, reason)| Some((status, reason?)))
}

/// Says how the host served a request without the engine, if it ever did.
fn bypass(trace: &Trace) -> Option<String> {
    trace.events.iter().find_map(|event| match &event.kind {
        Kind::Notice(Notice::Degraded) => Some("the host serves turns with legacy".into()),
        Kind::Notice(Notice::Quarantined { operation }) => {
            Some(format!("the host quarantined the engine after `{operation}` failed"))
        }
        Kind::Call(call) if call.method == Method::Assemble => match &call.answer {
            Answer::Threw(error) => Some(format!("`assemble` threw {error}")),
            Answer::Returned(it) if it.messages.is_none() => {
                Some("`assemble` returned no messages".into())
            }
            _ => None,
        },
        _ => None,
    })
}

fn notes(engines: &[Engine], settings: &Settings) -> Vec<String> {
    let summaries = match &settings.endpoint {
        Some(endpoint) => format!("{} wrote the summaries", endpoint.model),
        None => {
            let hint = "; `--sensitivity` shows the ranking if they keep half or twice as much";
            let hint = if settings.shows_sensitivity { "" } else { hint };
            format!(
                "the summaries are scripted, and keep a share of the facts that follows from their length{hint}"
            )
        }
    };
    let mut measured = engines.iter().filter(|it| it.status == Status::Measured);
    let questions = measured.next().map(|engine| {
        match engine.figures.questions_by_kind.values().map(|it| it.asked).sum::<usize>() {
            0 => {
                "no question was asked, since the workloads have too few short user messages".into()
            }
            asked => format!(
                "a question is answerable if the right fact is in that turn's prompt, or in the \
                 result of one billed call of the engine's recall tool ({asked} were asked)"
            ),
        }
    });
    let unprobed = engines.iter().filter(|it| it.is_unprobed).map(|it| {
        format!("{} has tools that were not asked for facts: declare `intent.recall`", it.name)
    });
    let unjudged = (!settings.limits.can_judge(engines))
        .then(|| "a limit could not be judged, since a figure is missing".into());
    questions.into_iter().chain([summaries]).chain(unprobed).chain(unjudged).collect()
}

impl Watcher for WorkloadMeasurer<'_> {
    fn played(&self, scenario: &Scenario, trace: &Trace) {
        self.watcher.played(scenario, trace);
        let result = match bypass(trace) {
            Some(how) => Err(format!("{how}; `ctxcheck run` says why")),
            None if trace.end != End::Complete => return,
            None => Ok(WorkloadFigures::of(&scenario.name, trace, &self.settings.prices)),
        };
        self.results.lock().push(result);
    }
}
