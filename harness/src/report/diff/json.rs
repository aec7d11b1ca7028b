//! A diff for programs. Within one `schema` number, fields are only ever added.

use schemars::{JsonSchema, Schema};
use serde::Serialize;

use super::words;
use crate::check::{Shortfall, Verdict};
use crate::compare::Figures;
use crate::contract::HostId;
use crate::diff::{self, Change, KnownFinding, Line, Unsteady, Upgrade};
use crate::inert::inert_json;
use crate::report::json::{self, Finding};
use crate::report::place::Sources;

const SCHEMA: u32 = 1;

/// What one `ctxcheck diff` found.
#[derive(Serialize, JsonSchema)]
struct Diff<'a> {
    /// The version of this format.
    #[schemars(extend("const" = SCHEMA))]
    schema: u32,
    verdict: Verdict,
    /// The version of ctxcheck.
    ctxcheck: &'a str,
    /// The new build's plugin id.
    plugin: &'a str,
    old: Build<'a>,
    new: Build<'a>,
    hosts: &'a [HostId],
    /// How many sessions both builds played. A session is a scenario on a host.
    sessions: usize,
    interrupted: bool,
    /// The reasons why the diff is incomplete. It is empty if the verdict is `pass`.
    incomplete: &'a [Shortfall],
    /// The new and the worse findings. Those that fail the diff come first.
    findings: Vec<Regression<'a>>,
    /// The findings that only the old build has.
    fixed: &'a [KnownFinding],
    /// How many findings both builds have.
    shared_findings: usize,
    /// The changes of behaviour. Those that most sessions show come first.
    changes: &'a [Change],
    /// The differences that did not repeat.
    unsteady: &'a [Unsteady],
    /// How many lines of the code that the plugin loads have changed.
    changed_lines: usize,
    /// Those of them whose changed part never ran.
    unreached: &'a [Line],
    /// Each limit on memory or cost that the new build exceeds.
    exceeded: &'a [String],
    upgrade: &'a Upgrade,
    notes: &'a [String],
    seconds: f64,
}

#[derive(Serialize, JsonSchema)]
struct Build<'a> {
    /// As the command line named it.
    target: &'a str,
    /// Whether its results came from the cache.
    cached: bool,
    /// Memory and cost, over the newest host's sessions that have no injected fault.
    figures: &'a Figures,
}

#[derive(Serialize, JsonSchema)]
struct Regression<'a> {
    #[schemars(extend("enum" = ["new", "worse"]))]
    status: &'a str,
    /// How it is worse than in the old build.
    worse: Option<&'a str>,
    #[serde(flatten)]
    finding: Finding<'a>,
}

pub fn schema() -> Schema {
    json::schema_of::<Diff>()
}

pub fn render(diff: &diff::Diff, sources: &Sources) -> String {
    let report = &diff.report;
    let regressions = words::regressions(diff).into_iter().map(|it| Regression {
        status: if it.worse.is_some() { "worse" } else { "new" },
        worse: it.worse.as_deref(),
        finding: json::finding(report, &it.finding, sources),
    });
    inert_json(&Diff {
        schema: SCHEMA,
        verdict: diff.verdict(),
        ctxcheck: env!("CARGO_PKG_VERSION"),
        plugin: &report.subject.name,
        old: Build {
            target: &diff.old_target,
            cached: diff.was_cached,
            figures: &diff.old_figures,
        },
        new: Build { target: &report.subject.target, cached: false, figures: &diff.new_figures },
        hosts: &report.hosts,
        sessions: diff.compared,
        interrupted: report.interrupted,
        incomplete: &diff.shortfalls,
        findings: regressions.collect(),
        fixed: &diff.findings.fixed,
        shared_findings: diff.findings.shared.len(),
        changes: &diff.changes,
        unsteady: &diff.unsteady,
        changed_lines: diff.changed_lines,
        unreached: &diff.unreached,
        exceeded: &diff.exceeded,
        upgrade: &diff.upgrade,
        notes: &diff.notes,
        seconds: diff.elapsed.as_secs_f64(),
    })
}
