//! The report as one page that needs no script and no other file.

mod facts;
mod messages;
mod plot;
mod timeline;

use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

pub(super) use self::plot::tick_step;
use super::place::Sources;
use super::{inert, tables, words};
use crate::check::{Finding, Report};
use crate::contract::js;
use crate::ledger;
use crate::scenario::script::Script;
use crate::stable::labels;

/// The `.html` endings turn escaping on.
const TEMPLATES: [(&str, &str); 7] = [
    ("diff.html", include_str!("diff.html")),
    ("comparison.html", include_str!("comparison.html")),
    ("table.html", include_str!("table.html")),
    ("facts.html", include_str!("facts.html")),
    ("page.html", include_str!("page.html")),
    ("finding.html", include_str!("finding.html")),
    ("style.css", include_str!("style.css")),
];

pub fn render(report: &Report) -> String {
    fill("page.html", &page(report))
}

pub(super) fn fill(template: &str, data: &Value) -> String {
    let mut templates = Environment::new();
    for (name, source) in TEMPLATES {
        templates.add_template(name, source).expect("the templates are valid");
    }
    templates
        .add_filter("pieces", |text: &str| text.split('`').map(String::from).collect::<Vec<_>>());
    let page = templates.get_template(template).and_then(|it| it.render(Serde(data)));
    inert(&page.expect("the templates fit their data")) + "\n"
}

fn page(report: &Report) -> Value {
    let sources = Sources::of(report);
    let groups = words::by_cause(report).into_iter();
    let ordered = groups.flat_map(|(cause, effects)| [cause].into_iter().chain(effects));
    let findings = ordered.map(|it| finding(report, it, &sources));
    let gaps = words::gaps(report).into_iter();
    let gaps =
        gaps.map(|gap| json!({ "what": gap.what, "reason": gap.reason, "names": gap.names }));
    let rules = report.rules.iter().map(|it| {
        json!({ "id": it.rule.id, "status": words::rule_status(report, it), "note": it.note.as_ref().map(|note| note.text()).unwrap_or("") })
    });
    let notes = words::legend(report).into_iter().chain(report.notes.iter().map(String::as_str));
    json!({
        "name": report.subject.name,
        "version": env!("CARGO_PKG_VERSION"),
        "verdict": report.verdict(),
        "headline": words::headline(report),
        "rule_counts": words::rule_counts(report),
        "loading": words::loading(report),
        "scenario_counts": words::scenario_counts(report),
        "hosts": tables::hosts(report),
        "runtimes": tables::runtimes(report),
        "coverage": tables::coverage(report),
        "findings": findings.collect::<Vec<_>>(),
        "stale": report.stale.iter().map(words::stale).collect::<Vec<_>>(),
        "gaps": gaps.collect::<Vec<_>>(),
        "notes": notes.collect::<Vec<_>>(),
        "facts": report.figures.memory.as_ref().and_then(|it| facts::of(it.facts.clone())),
        "figures": words::figures(report),
        "rules": rules.collect::<Vec<_>>(),
    })
}

pub(super) fn finding(report: &Report, finding: &Finding, sources: &Sources) -> Value {
    json!({
        "rule": finding.rule.id,
        "level": finding.level,
        "title": finding.rule.title,
        "labels": words::labels(finding),
        "fails": report.fails(finding),
        "message": finding.message,
        "harm": finding.rule.harm,
        "help": finding.help,
        "reason": finding.rule.reason,
        "hosts": words::list(&finding.hosts),
        "scenario": finding.scenario,
        "also_in": words::some_of(&finding.also_in, 4),
        "place": sources.place(finding),
        "candidates": candidates(report, finding, sources),
        "follows_from": finding.follows_from.as_ref().map(|(rule, _)| rule),
        "logs": finding.logs,
        "replay": finding.replay,
        "host": finding.trace.host,
        "case": report.clean(&finding.case.to_yaml()),
        "timeline": timeline::of(report, finding),
        "messages": messages::of(report, finding),
        "plot": plot::of(finding),
        "facts": facts::of(ledger::fact_counts(&finding.trace)).filter(|_| matches!(finding.rule.family(), "history" | "compaction")),
    })
}

/// Returns the line that threw or the lines that may be the fault, each with its code.
fn candidates(report: &Report, finding: &Finding, sources: &Sources) -> Vec<Value> {
    let quoted = sources.excerpts(finding).into_iter().map(|(place, line, why)| {
        json!({ "place": place, "why": why, "code": quote(report, line.trim(), 200) })
    });
    quoted.collect()
}

/// As [`quote`], with each generated text replaced by its name, such as `<turn 3 reply: 30 tokens>`.
fn quote_labelled(report: &Report, script: &Script, text: &str, most_characters: usize) -> String {
    quote(report, &labels::fold(script, text, |_, _| true), most_characters)
}

/// Returns the start of a text from a trace. Secrets are redacted first, so that the cut cannot
/// leave half of one.
fn quote(report: &Report, text: &str, most_characters: usize) -> String {
    words::shorten(&report.clean(text), most_characters)
}

/// Formats a value from a trace, much as JavaScript would print it.
fn show(report: &Report, value: &Value) -> String {
    match value {
        Value::String(text) => format!("{:?}", quote(report, text, 80)),
        Value::Array(items) => {
            format!("[{}]", words::list(items.iter().take(8).map(|it| show(report, it))))
        }
        Value::Object(fields) if js::is_object(value) => {
            let field = |(key, value): (&String, _)| {
                format!("{}: {}", report.clean(key), show(report, value))
            };
            format!("{{{}}}", words::list(fields.iter().take(12).map(field)))
        }
        other => js::describe(other),
    }
}
