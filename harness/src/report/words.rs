//! The phrases that every format shares, so that no two reports can disagree.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use crate::check::{BaselineEntry, Finding, Outcome, Report, Suspicion, Verdict};
use crate::config::Level;
use crate::rules::{Note, RuleStatus, Status};

const TOLERATED: &str = "tolerated";

/// Things that went unchecked for one reason.
pub struct Gap {
    /// A heading, such as `3 rules not exercised`.
    pub what: String,
    pub reason: String,
    pub names: Vec<String>,
    /// Whether it makes the run incomplete.
    pub is_incomplete: bool,
}

impl Gap {
    /// Returns the reason, and the first few names.
    pub fn details(&self, most_names: usize) -> String {
        match self.names.as_slice() {
            [] => self.reason.clone(),
            names => format!("{} ({})", self.reason, some_of(names, most_names)),
        }
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Returns the first few items, and how many more there are.
pub fn some_of(items: &[String], most: usize) -> String {
    match items.len().checked_sub(most) {
        Some(more @ 2..) => format!("{} and {more} more", list(&items[..most])),
        _ => list(items),
    }
}

pub fn shorten(text: &str, most_characters: usize) -> String {
    match text.char_indices().nth(most_characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

pub fn suspicion(reason: Suspicion) -> &'static str {
    match reason {
        Suspicion::Returned => "a part of the answer was returned",
        Suspicion::Branch => "only the failing call ran",
    }
}

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "pass",
        Verdict::Fail => "fail",
        Verdict::Incomplete => "incomplete",
    }
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Passed => "passed",
        Status::Failed => "failed",
        Status::NotApplicable => "not applicable",
        Status::NotExercised => "not exercised",
    }
}

/// Returns a rule's status in this run. A rule is `tolerated` if it has findings, and none of them
/// fails the run.
pub fn rule_status(report: &Report, rule: &RuleStatus) -> &'static str {
    let fails = |finding: &Finding| finding.rule == rule.rule && report.fails(finding);
    match rule.status {
        Status::Failed if !report.findings.iter().any(fails) => TOLERATED,
        other => status(other),
    }
}

/// Returns the finding's labels, such as `baselined`. An ordinary finding, which counts and affects
/// users today, has none.
pub fn labels(finding: &Finding) -> Vec<String> {
    let labels = [
        (finding.baselined, "baselined".into()),
        (!finding.spread_to.is_empty(), "spread beyond the baseline".into()),
        (finding.worse_than.is_some(), "worse than in the baseline".into()),
        (!finding.was_replayed && !finding.baselined, "not replayed".into()),
        (!finding.is_established(), "unconfirmed".into()),
        (
            finding.is_intermittent(),
            format!("intermittent, seen {}", count(finding.times_seen, "time")),
        ),
        (finding.behind_bypass, "behind the bypass".into()),
    ];
    labels.into_iter().filter(|(applies, _)| *applies).map(|(_, label)| label).collect()
}

/// Returns notes that explain the labels and levels in this report.
pub fn legend(report: &Report) -> Vec<&'static str> {
    let any = |has: fn(&Finding) -> bool| report.findings.iter().any(has);
    let has_warning = any(|it| it.level == Level::Warning && it.is_established() && !it.baselined);
    let meanings = [
        (
            has_warning && report.verdict() == Verdict::Pass,
            "`--fail-on error` lets these warnings pass",
        ),
        (
            any(|it| !it.is_established()),
            "unconfirmed: it depends on timing and was not seen again in a fresh process, so it fails nothing",
        ),
        (
            any(|it| !it.was_replayed && !it.baselined),
            "not replayed: the run did not try it in a fresh process, and its replay command does",
        ),
        (
            any(Finding::is_intermittent),
            "intermittent: it happened, but was not seen again in a fresh process, so a replay may not show it",
        ),
        (
            any(|it| it.behind_bypass),
            "behind the bypass: users meet it once the host stops bypassing the engine",
        ),
    ];
    meanings.into_iter().filter(|(applies, _)| *applies).map(|(_, meaning)| meaning).collect()
}

/// Returns the rule's title, with the finding's labels.
pub fn title(finding: &Finding) -> String {
    match labels(finding).as_slice() {
        [] => finding.rule.title.into(),
        labels => format!("{} ({})", finding.rule.title, list(labels)),
    }
}

/// Returns the findings: those that fail the run first and the baselined ones last, each group
/// worst first.
pub fn in_order(report: &Report) -> Vec<&Finding> {
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| (!report.fails(finding), finding.baselined, finding.level));
    findings
}

/// Returns each finding that follows from no other, with its effects. Groups are ordered by their
/// worst member. A baselined finding is never grouped with another.
pub fn by_cause(report: &Report) -> Vec<(&Finding, Vec<&Finding>)> {
    let findings = in_order(report);
    let mut groups: Vec<(&Finding, Vec<&Finding>)> = Vec::new();
    for finding in &findings {
        let is_cause =
            |it: &&&Finding| finding.is_effect_of(it) && !it.baselined && !finding.baselined;
        let cause = findings.iter().find(is_cause);
        let head = *cause.unwrap_or(finding);
        let known = groups.iter().position(|(other, _)| std::ptr::eq(*other, head));
        let (_, effects) = match known {
            Some(index) => &mut groups[index],
            None => groups.push_mut((head, Vec::new())),
        };
        effects.extend(cause.map(|_| *finding));
    }
    groups
}

/// Returns the one thing to do first, unless the run passed.
pub fn first_step(report: &Report) -> Option<String> {
    let groups = by_cause(report);
    let fails = |(cause, effects): &&(&Finding, Vec<&Finding>)| {
        effects.iter().chain([cause]).any(|it| report.fails(it))
    };
    let fix = groups.iter().find(fails).map(|(it, _)| format!("fix {}. {}", it.rule.id, it.help));
    let update = || (!report.stale.is_empty()).then(|| "run `ctxcheck baseline`".into());
    fix.or_else(update).or_else(|| Some(report.shortfalls().first()?.step.clone()))
}

pub fn stale(entry: &BaselineEntry) -> String {
    format!(
        "the baseline excuses {} ({}), which {} no longer shows; `ctxcheck baseline` takes the entry out",
        entry.rule, entry.cause, entry.scenario
    )
}

/// Returns the reasons why a finding's baseline entry does not excuse it.
pub fn beyond_baseline(finding: &Finding) -> impl Iterator<Item = String> {
    let worse =
        finding.worse_than.map(|it| format!("its entry excuses only the level {}", it.name()));
    let names = some_of(&finding.spread_to, 3);
    let spread =
        (!names.is_empty()).then(|| format!("it has spread to what was clean before: {names}"));
    worse.into_iter().chain(spread)
}

/// Returns the text that follows the verdict, such as `2 errors, 1 warning`.
pub fn headline(report: &Report) -> String {
    let counted = |wanted: Level| {
        let counts = |it: &&Finding| it.is_established() && !it.baselined && it.level == wanted;
        report.findings.iter().filter(counts).count()
    };
    let baselined = report.findings.iter().filter(|it| it.baselined).count();
    let unconfirmed =
        report.findings.iter().filter(|it| !it.is_established() && !it.baselined).count();
    let outcomes = || report.scenarios.iter().map(|scenario| &scenario.outcome);
    let broke_off = outcomes().filter(|outcome| matches!(outcome, Outcome::Incomplete(_))).count();
    let [errors, warnings, advice] = [Level::Error, Level::Warning, Level::Advice].map(counted);
    let parts = [
        (errors > 0, count(errors, "error")),
        (warnings > 0, count(warnings, "warning")),
        (advice > 0, format!("{} of advice", count(advice, "piece"))),
        (unconfirmed > 0, format!("{unconfirmed} unconfirmed")),
        (baselined > 0, format!("{baselined} baselined")),
        (!report.stale.is_empty(), format!("{} stale in the baseline", report.stale.len())),
        (broke_off > 0, format!("{} incomplete", count(broke_off, "scenario"))),
    ];
    let parts = parts.into_iter().filter(|(applies, _)| *applies).map(|(_, part)| part);
    // The other shortfalls may quote the engine, so only their number is shown.
    let others = report.shortfalls_of_the_whole().len() - usize::from(report.interrupted);
    let parts: Vec<String> = report
        .interrupted
        .then(|| "interrupted".into())
        .into_iter()
        .chain(parts)
        .chain((others > 0).then(|| format!("{} in the evidence", count(others, "gap"))))
        .collect();
    let headline = if parts.is_empty() { "no findings".into() } else { list(parts) };
    headline + scope(report)
}

/// Returns the end of a headline, which says if the run was only a quick one.
pub fn scope(report: &Report) -> &'static str {
    if report.is_quick { " in the quick selection, which is not the whole run" } else { "" }
}

/// Returns a text such as `40 passed, 2 failed, 3 not applicable, 1 not exercised`.
pub fn rule_counts(report: &Report) -> String {
    let [passed, failed, others @ ..] =
        [Status::Passed, Status::Failed, Status::NotApplicable, Status::NotExercised].map(status);
    let counts = [passed, failed, TOLERATED].into_iter().chain(others).filter_map(|word| {
        let count = report.rules.iter().filter(|it| rule_status(report, it) == word).count();
        (count > 0 || word == passed).then(|| format!("{count} {word}"))
    });
    list(counts)
}

/// Returns a text such as `judged by the installed OpenClaw 2026.9.6 and the model of 2026.8.2`.
pub fn loading(report: &Report) -> Option<String> {
    let judges =
        [(true, "the installed OpenClaw"), (false, "the model of")].map(|(installed, name)| {
            let judges = report.loading.iter().filter(|it| it.installed == installed);
            let versions = list(judges.map(|it| &it.version));
            (!versions.is_empty()).then(|| format!("{name} {versions}"))
        });
    let judges = Vec::from_iter(judges.into_iter().flatten());
    (!judges.is_empty()).then(|| format!("judged by {}", judges.join(" and ")))
}

/// Returns a text such as `120 of 124 ran on 2026.9, contract, in 8.1 s`.
pub fn scenario_counts(report: &Report) -> String {
    let real = if report.on_real_host { "the installed OpenClaw, as " } else { "" };
    let setting =
        format!("on {real}{}, in {:.1} s", list(&report.hosts), report.elapsed.as_secs_f64());
    let Some(campaign) = &report.campaign else {
        let ran = report.scenarios.iter().filter(|scenario| scenario.has_run()).count();
        return format!("{ran} of {} ran {setting}", report.scenarios.len());
    };
    format!(
        "{} generated {setting} ({:.*} a second), with {} turns, {}, from seed {}; the corpus holds {}",
        campaign.cases,
        usize::from(campaign.cases_per_second < 10.0),
        campaign.cases_per_second,
        campaign.turns,
        if campaign.guided { "guided by coverage" } else { "unguided" },
        campaign.seed,
        campaign.corpus
    )
}

/// Returns what was not checked, grouped by the reason.
pub fn gaps(report: &Report) -> Vec<Gap> {
    let outcomes = || report.scenarios.iter().map(|it| (&it.outcome, it.name.as_str()));
    let broke_off = outcomes().filter_map(|(outcome, name)| match outcome {
        Outcome::Incomplete(shortfall) => Some((shortfall.to_string(), name)),
        _ => None,
    });
    let skipped = outcomes().filter_map(|(outcome, name)| match outcome {
        Outcome::NotExercised(reason) => Some((reason.clone(), name)),
        _ => None,
    });
    let idle = report.rules.iter().filter(|it| it.status == Status::NotExercised);
    // Advice on exercising a rule is of no use while there is no engine.
    let has_engine = !report.findings.iter().any(|finding| finding.rule.is_fatal());
    let idle = idle.map(|it| {
        let note = it.note.as_ref().filter(|_| has_engine);
        (note.map_or("nothing that ran could show the fault", Note::text).into(), it.rule.id)
    });

    let whole = report.shortfalls_of_the_whole().into_iter().map(|shortfall| Gap {
        what: "incomplete".into(),
        reason: shortfall.to_string(),
        names: Vec::new(),
        is_incomplete: true,
    });
    let mut gaps: Vec<Gap> = whole.chain(grouped(broke_off, "scenario", "incomplete")).collect();
    gaps.iter_mut().for_each(|gap| gap.is_incomplete = true);
    gaps.extend(grouped(skipped, "scenario", "not exercised"));
    gaps.extend(grouped(idle, "rule", "not exercised"));
    gaps
}

fn grouped<'a>(
    reasons: impl Iterator<Item = (String, &'a str)>,
    noun: &str,
    state: &str,
) -> Vec<Gap> {
    let mut groups = BTreeMap::<String, BTreeSet<&str>>::new();
    for (reason, name) in reasons {
        groups.entry(reason).or_default().insert(name);
    }
    let gap = |(reason, names): (String, BTreeSet<&str>)| Gap {
        what: format!("{} {state}", count(names.len(), noun)),
        reason,
        names: names.into_iter().map(String::from).collect(),
        is_incomplete: false,
    };
    let mut gaps: Vec<Gap> = groups.into_iter().map(gap).collect();
    gaps.sort_by_key(|gap| std::cmp::Reverse(gap.names.len()));
    gaps
}

/// Returns the measurements, as label and value.
pub fn figures(report: &Report) -> Vec<(String, String)> {
    let figures = &report.figures;
    let methods = figures.methods.iter().map(|it| {
        let growth =
            it.growth.map(|times| format!(", {times:.1} times as long on 4 times the history"));
        let times = format!("median {:.1} ms, slowest {:.1} ms", it.median_ms, it.slowest_ms);
        (
            it.method.to_string(),
            format!("{}, {times}{}", count(it.calls, "call"), growth.unwrap_or_default()),
        )
    });
    methods
        .chain(overall_figures(report).into_iter().map(|(label, value)| (label.into(), value)))
        .chain(functions(report).map(|value| ("functions".into(), value)))
        .collect()
}

pub fn overall_figures(report: &Report) -> Vec<(&'static str, String)> {
    let figures = &report.figures;
    let known = [
        figures.longest_stall_ms.map(|millis| ("longest stall", format!("{millis} ms"))),
        figures.memory_growth_mib.map(|mib| ("memory growth", format!("{mib:.0} MiB"))),
        figures
            .cacheable_share
            .map(|share| ("served from cache", format!("{:.0}%", share * 100.0))),
    ];
    known.into_iter().flatten().collect()
}

/// Returns how many of the plugin's functions ran, and the largest that did not.
pub fn functions(report: &Report) -> Option<String> {
    let coverage = report.figures.functions.as_ref()?;
    let names = coverage.largest_unused.iter().map(|name| shorten(name, 80));
    let unused = (coverage.ran < coverage.total)
        .then(|| format!("; the largest that never ran: {}", list(names)));
    Some(format!("{} of {} ran{}", coverage.ran, coverage.total, unused.unwrap_or_default()))
}
