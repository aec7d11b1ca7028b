//! A comparison of engines, written out for people and for programs.

mod html;
mod questions;

use std::collections::BTreeMap;

use super::{Format, inert_line, markdown, text, words};
use crate::check::Verdict;
use crate::compare::{Comparison, Engine, Figures, Status};
use crate::config::Level;
use crate::inert::inert_json;
use crate::trace::cache::{CacheBreak, CacheUse};

pub const FORMATS: [Format; 4] = [Format::Text, Format::Json, Format::Markdown, Format::Html];

const HEADINGS: [&str; 10] = [
    "engine",
    "answerable",
    "facts in prompt",
    "reachable",
    "tokens sent",
    "cached",
    "billed",
    "model calls",
    "turns lost",
    "wait",
];

/// Renders a comparison. A format that is not among [`FORMATS`] is rendered as text.
pub fn render(comparison: &Comparison, format: Format) -> String {
    match format {
        Format::Json => inert_json(comparison),
        Format::Html => html::render(comparison),
        Format::Markdown => as_markdown(comparison),
        _ => as_text(comparison),
    }
}

fn as_text(comparison: &Comparison) -> String {
    let mut lines = vec![text::table(&table(comparison)), String::new()];
    for (_, rows) in questions::tables(comparison) {
        lines.extend([text::table(&rows), String::new()]);
    }
    let problems =
        unmeasured(comparison).map(|it| text::labelled(Level::Warning, "not measured", &it));
    let exceeded =
        comparison.exceeded.iter().map(|it| text::labelled(Level::Error, "exceeded", it));
    lines.extend(problems.chain(exceeded));
    lines.extend(comparison.notes.iter().map(|note| format!("note: {}", inert_line(note))));
    let label = verdict(comparison).unwrap_or("measured");
    lines.extend([format!("{label}: {}", inert_line(&setting(comparison))), String::new()]);
    lines.extend(answer(comparison).iter().map(|it| inert_line(it)));
    lines.join("\n") + "\n"
}

fn as_markdown(comparison: &Comparison) -> String {
    let breaks =
        comparison.engines.iter().filter(|it| it.status == Status::Measured).map(|engine| {
            format!(
                "{}: {}",
                engine.name,
                cache_breaks(engine.workloads.iter().flat_map(|it| &it.requests))
            )
        });
    let notes = std::iter::once(setting(comparison)).chain(comparison.notes.clone());
    // A code block does not wrap its lines.
    let answer = answer(comparison);
    let clauses = answer.iter().flat_map(|it| it.split_inclusive([':', ';'])).map(str::trim);
    let label = verdict(comparison).map(|it| format!(": {it}"));
    let mut blocks = vec![
        format!("## ctxcheck compare{}", label.unwrap_or_default()),
        markdown::table(&table(comparison)),
    ];
    blocks.extend(questions::tables(comparison).iter().map(|(_, rows)| markdown::table(rows)));
    blocks.extend([
        markdown::section("Limits exceeded", comparison.exceeded.iter().cloned()),
        markdown::section("Not measured", unmeasured(comparison)),
        markdown::section("What broke the cache", breaks),
        markdown::section("Notes", notes),
        markdown::section("Which engine", clauses.map(String::from)),
    ]);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

/// Returns the verdict, unless it would be a pass that no limit was set for.
fn verdict(comparison: &Comparison) -> Option<&'static str> {
    let is_judged = comparison.has_limits || comparison.verdict != Verdict::Pass;
    is_judged.then(|| words::verdict(comparison.verdict))
}

/// Returns the sentences that end a report: how the choice depends on the summaries, and the choice.
fn answer(comparison: &Comparison) -> Vec<String> {
    let choice = &comparison.choice;
    let varied = comparison.sensitivity.iter().map(|it| {
        let unbeaten = match &it.choice.unbeaten {
            names if *names == choice.unbeaten => "the same".into(),
            names if names.is_empty() => "none".into(),
            names => words::list(names),
        };
        format!(
            "With a summary detail of {}, the unbeaten engines are {unbeaten}.",
            it.summary_detail
        )
    });
    varied.chain([choice.sentence.clone()]).collect()
}

fn setting(comparison: &Comparison) -> String {
    let engines = words::count(comparison.engines.len(), "engine");
    let (host, workloads) = (comparison.host, words::list(&comparison.workloads));
    format!("{engines} on {host}, with {workloads}, billed as by {}", comparison.prices.provider)
}

fn unmeasured(comparison: &Comparison) -> impl Iterator<Item = String> {
    comparison.engines.iter().filter_map(|it| Some(format!("{}: {}", it.name, it.reason.as_ref()?)))
}

fn table(comparison: &Comparison) -> Vec<Vec<String>> {
    let row = |engine: &Engine| {
        let mut cells = row(&engine.name, &engine.figures);
        match engine.status {
            Status::Measured => {}
            Status::Bypassed => cells[1] = "bypassed".into(),
            Status::NoBackend => cells[1] = "no backend".into(),
            Status::Incomplete => cells[1] = "incomplete".into(),
        }
        cells
    };
    with_headings(comparison.engines.iter().map(row))
}

pub(super) fn with_headings(rows: impl Iterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    std::iter::once(HEADINGS.map(String::from).into()).chain(rows).collect()
}

pub(super) fn row(name: &str, figures: &Figures) -> Vec<String> {
    let cells = [
        Some(name.into()),
        figures.questions_answerable.map(percent),
        figures.facts_in_prompt.map(percent),
        figures.facts_reachable.map(percent),
        figures.tokens_sent.map(abbreviated),
        figures.cached_share.map(percent),
        figures.billed_tokens.map(abbreviated),
        figures.model_calls.map(|count| count.to_string()),
        figures.turns_lost.map(|count| count.to_string()),
        figures.wait_seconds.map(|seconds| format!("{seconds:.0} s")),
    ];
    cells.into_iter().map(|cell| cell.unwrap_or("-".into())).collect()
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn abbreviated(count: u64) -> String {
    match count {
        0..10_000 => count.to_string(),
        10_000..999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.2}M", count as f64 / 1e6),
    }
}

/// Says how often each cause broke the cache, such as `the cache expired (2)`.
fn cache_breaks<'a>(requests: impl IntoIterator<Item = &'a CacheUse>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for cause in requests.into_iter().filter_map(|it| it.cache_break) {
        *counts.entry(cause).or_default() += 1;
    }
    let parts = counts.into_iter().map(|(cause, count)| format!("{} ({count})", describe(cause)));
    Some(words::list(parts)).filter(|it| !it.is_empty()).unwrap_or("nothing".into())
}

fn describe(cause: CacheBreak) -> &'static str {
    match cause {
        CacheBreak::Expired => "the cache expired",
        CacheBreak::Reset => "the session was reset",
        CacheBreak::SystemPrompt => "the system prompt changed",
        CacheBreak::Compaction => "a summary replaced messages",
        CacheBreak::Dropped => "earlier messages were dropped",
        CacheBreak::Inserted => "a message was inserted",
        CacheBreak::Edited => "an earlier message changed",
        CacheBreak::TooSmall => "the last request was too small to cache",
        CacheBreak::TooManyBlocks => "too many blocks were added at once",
    }
}
