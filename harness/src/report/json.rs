//! The report for programs. Within one `schema` number, fields are only ever added.

use std::collections::BTreeMap;
use std::io::{self, Write};

use schemars::{JsonSchema, Schema};
use serde::Serialize;

use super::place::{Place, Sources, Suspect};
use super::traces::{ScenarioTrace, Traces};
use super::words;
use crate::check::{
    self, BaselineEntry, CampaignFigures, ExcusedChecks, Figures, Outcome, Shortfall, Support,
    Verdict,
};
use crate::config::Level;
use crate::contract::HostId;
use crate::engine::LoadingJudge;
use crate::inert::write_inert_json;
use crate::rules::Status;

pub(super) const SCHEMA: u32 = 1;

/// What one run of ctxcheck found.
#[derive(Serialize, JsonSchema)]
struct Report<'a> {
    /// The version of this format.
    #[schemars(extend("const" = SCHEMA))]
    schema: u32,
    verdict: Verdict,
    /// The version of ctxcheck.
    ctxcheck: &'a str,
    /// The plugin's id.
    plugin: &'a str,
    /// The plugin, as the command line named it.
    target: &'a str,
    /// The file that the newest host loads, relative to the plugin's folder.
    entry: Option<String>,
    hosts: &'a [HostId],
    /// Whether an installed OpenClaw played the scenarios.
    real_host: bool,
    /// The loaders that judged whether the plugin gives an engine. It is empty with `real_host`.
    loading: &'a [LoadingJudge],
    /// The least severe level that fails the run.
    fail_on: Level,
    interrupted: bool,
    /// Whether only the scenarios of `--quick` were played.
    quick: bool,
    /// The reasons why the run is incomplete. It is empty if the verdict is `pass`.
    incomplete: Vec<Shortfall>,
    /// The findings. Those that fail the run come first.
    findings: Vec<Finding<'a>>,
    /// The status of every selected rule, by its id.
    rules: BTreeMap<&'a str, Status>,
    /// Why a rule is not applicable or was not exercised, by its id.
    rule_notes: BTreeMap<&'a str, &'a str>,
    /// The checks that count as not exercised, because their call suffered a failure.
    excused: &'a [ExcusedChecks],
    /// Each scenario that was planned, on each host.
    scenarios: Vec<Scenario<'a>>,
    /// Whether the engine's requirements are met, for each runtime and operation.
    runtimes: &'a [Support],
    /// The baseline entries whose finding no longer occurs. Each fails the run.
    stale: &'a [BaselineEntry],
    notes: &'a [String],
    figures: &'a Figures,
    /// The figures of a `ctxcheck fuzz` run. `scenarios` is then a sample of its cases.
    campaign: Option<&'a CampaignFigures>,
    /// The traces of the scenarios. It is empty without `--trace`.
    #[schemars(with = "Vec<ScenarioTrace>")]
    traces: Traces<'a>,
    seconds: f64,
}

/// One fault, however many scenarios and hosts showed it.
#[derive(Serialize, JsonSchema)]
pub(super) struct Finding<'a> {
    /// The rule's id.
    rule: &'a str,
    /// A stable name for the kind of violation. With the rule, it identifies the finding.
    cause: &'a str,
    level: Level,
    /// What is wrong, in a few words.
    title: &'a str,
    /// What happened.
    message: &'a str,
    /// What users would suffer.
    harm: &'a str,
    /// What to change.
    help: &'a str,
    hosts: &'a [HostId],
    /// The scenario that showed it first.
    scenario: &'a str,
    /// The host on which that scenario showed it.
    host: HostId,
    /// The other scenarios that showed it.
    also_in: &'a [String],
    /// Every scenario that showed it, by host.
    seen_in: BTreeMap<&'a str, Vec<&'a str>>,
    /// The step of the scenario at which it showed.
    step: Option<Place>,
    /// The place in the plugin's files that the finding points to.
    place: Option<Place>,
    /// Up to three lines that may be the fault, the likeliest first. An exception has none.
    candidates: Vec<Suspect>,
    /// What the engine logged at that moment.
    logs: &'a [String],
    /// The command that replays it.
    replay: &'a str,
    /// Whether it fails the run.
    fails: bool,
    /// Whether it was reproduced in a fresh process.
    confirmed: bool,
    /// Whether it was played again. One that the baseline excuses is not, and an interrupt may
    /// prevent it.
    replayed: bool,
    /// Whether it counts although it was played again and did not show.
    intermittent: bool,
    /// The number of scenario executions in which it occurred.
    times_seen: usize,
    /// The scenarios that show it now, and were clean when its baseline entry was written.
    spread_to: &'a [String],
    /// The level of its baseline entry, if it has become worse than that.
    worse_than: Option<Level>,
    /// Whether a baseline could excuse it. None excuses a fault that leaves scenarios unplayed.
    can_be_baselined: bool,
    /// Whether the baseline excuses it.
    baselined: bool,
    /// Whether users meet it only once the host stops bypassing the engine.
    behind_bypass: bool,
    /// The finding that this one probably follows from.
    follows_from: Option<FindingId<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct FindingId<'a> {
    rule: &'a str,
    cause: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Scenario<'a> {
    name: &'a str,
    /// The name and, for a generated scenario, a digest of its steps.
    identity: &'a str,
    host: HostId,
    #[schemars(extend("enum" = ["passed", "failed", "not-exercised", "incomplete"]))]
    outcome: &'a str,
    /// Why it was not exercised or is incomplete.
    reason: Option<&'a str>,
    seconds: f64,
}

pub fn schema() -> Schema {
    schema_of::<Report>()
}

pub(super) fn schema_of<T: JsonSchema>() -> Schema {
    schemars::generate::SchemaSettings::draft07()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<T>()
}

pub fn write(report: &check::Report, sink: &mut dyn Write) -> io::Result<()> {
    let sources = Sources::of(report);
    let rules = || report.rules.iter();
    write_inert_json(
        sink,
        &Report {
            schema: SCHEMA,
            verdict: report.verdict(),
            ctxcheck: env!("CARGO_PKG_VERSION"),
            plugin: &report.subject.name,
            target: &report.subject.target,
            entry: report.subject.entry.as_ref().map(|path| path.display().to_string()),
            hosts: &report.hosts,
            real_host: report.on_real_host,
            loading: &report.loading,
            fail_on: report.fail_on,
            interrupted: report.interrupted,
            quick: report.is_quick,
            incomplete: report.shortfalls(),
            findings: words::in_order(report)
                .into_iter()
                .map(|it| finding(report, it, &sources))
                .collect(),
            rules: rules().map(|it| (it.rule.id, it.status)).collect(),
            rule_notes: rules()
                .filter_map(|it| Some((it.rule.id, it.note.as_ref()?.text())))
                .collect(),
            excused: &report.excused,
            scenarios: report.scenarios.iter().map(scenario).collect(),
            runtimes: &report.runtimes,
            stale: &report.stale,
            notes: &report.notes,
            figures: &report.figures,
            campaign: report.campaign.as_ref(),
            traces: Traces(report),
            seconds: report.elapsed.as_secs_f64(),
        },
    )
}

pub(super) fn finding<'a>(
    report: &check::Report,
    finding: &'a check::Finding,
    sources: &Sources,
) -> Finding<'a> {
    let step = finding.step.as_ref();
    let mut seen_in = BTreeMap::<_, Vec<&str>>::new();
    for (host, scenario) in &finding.seen_in {
        seen_in.entry(host.name()).or_default().push(scenario);
    }
    Finding {
        rule: finding.rule.id,
        cause: &finding.cause,
        level: finding.level,
        title: finding.rule.title,
        message: &finding.message,
        harm: finding.rule.harm,
        help: &finding.help,
        hosts: &finding.hosts,
        scenario: &finding.scenario,
        host: finding.trace.host,
        also_in: &finding.also_in,
        seen_in,
        step: step.map(|it| Place {
            path: it.path.clone(),
            line: it.at.line,
            column: it.at.column,
        }),
        place: sources.place(finding),
        candidates: sources.suspects(finding),
        logs: &finding.logs,
        replay: &finding.replay,
        fails: report.fails(finding),
        confirmed: finding.confirmed,
        replayed: finding.was_replayed,
        intermittent: finding.is_intermittent(),
        times_seen: finding.times_seen,
        spread_to: &finding.spread_to,
        worse_than: finding.worse_than,
        can_be_baselined: finding.can_be_baselined(),
        baselined: finding.baselined,
        behind_bypass: finding.behind_bypass,
        follows_from: finding.follows_from.as_ref().map(|(rule, cause)| FindingId { rule, cause }),
    }
}

fn scenario(result: &check::ScenarioResult) -> Scenario<'_> {
    let (outcome, reason) = match &result.outcome {
        Outcome::Passed => ("passed", None),
        Outcome::Failed => ("failed", None),
        Outcome::NotExercised(reason) => ("not-exercised", Some(reason.as_str())),
        Outcome::Incomplete(why) => ("incomplete", Some(why.reason.as_str())),
    };
    Scenario {
        name: &result.name,
        identity: &result.identity,
        host: result.host,
        outcome,
        reason,
        seconds: result.elapsed.as_secs_f64(),
    }
}
