//! The report as Markdown, for a job summary or a pull request.

use super::place::Sources;
use super::{inert_line, tables, text, words};
use crate::check::{Finding, Report};

pub fn render(report: &Report) -> String {
    let mut blocks = vec![
        format!("## ctxcheck {}: {}", words::verdict(report.verdict()), code(&report.subject.name)),
        format!("**{}**", words::headline(report)),
        format!(
            "- Rules: {}\n- Scenarios: {}{}",
            words::rule_counts(report),
            words::scenario_counts(report),
            words::loading(report).map(|it| format!("\n- Loading: {it}")).unwrap_or_default()
        ),
        table(&tables::hosts(report)),
        table(&tables::runtimes(report)),
        table(&tables::coverage(report)),
    ];
    if !report.findings.is_empty() {
        blocks.push("### Findings".into());
        let sources = Sources::of(report);
        blocks.extend(words::in_order(report).into_iter().map(|it| finding(report, it, &sources)));
    }
    let gaps = words::gaps(report);
    let gaps = gaps.iter().map(|gap| format!("{}: {}", gap.what, gap.details(6)));
    let legend = words::legend(report).into_iter().map(String::from);
    blocks.push(section("Stale in the baseline", report.stale.iter().map(words::stale)));
    blocks.push(section("Not checked", gaps));
    blocks.push(section("Notes", legend.chain(report.notes.clone())));
    blocks.push(section("Do first", words::first_step(report).into_iter()));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

pub(super) fn finding(report: &Report, finding: &Finding, sources: &Sources) -> String {
    let title = escaped(&words::title(finding));
    format!(
        "<details{}><summary><b>{}</b> <code>{}</code>: {title}</summary>\n\n{}\n\n</details>",
        if report.fails(finding) { " open" } else { "" },
        finding.level.name(),
        finding.rule.id,
        fenced("text", &text::plain(finding, sources)),
    )
}

/// Renders lines that may quote the engine. They go in a code block, the only place where links,
/// mentions and markup all have no effect.
pub(super) fn section(heading: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: Vec<_> = lines.map(|line| inert_line(&line)).collect();
    if lines.is_empty() {
        String::new()
    } else {
        format!("### {heading}\n\n{}", fenced("text", &lines.join("\n")))
    }
}

pub(super) fn table(rows: &[Vec<String>]) -> String {
    let Some((heading, body)) = rows.split_first() else { return String::new() };
    let cell = |text: &String| {
        let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || " ,:()-%/".contains(it));
        let is_number = text.trim_end_matches(['%', 'M']).parse::<f64>().is_ok();
        // A `|` ends the cell even inside code, and a backslash before it could undo an escape, so
        // it is replaced.
        if is_plain || is_number { text.clone() } else { code(&text.replace('|', "¦")) }
    };
    let row = |cells: &Vec<String>| {
        format!("| {} |", cells.iter().map(cell).collect::<Vec<_>>().join(" | "))
    };
    let rule = format!("{}|", "|---".repeat(heading.len()));
    [row(heading), rule].into_iter().chain(body.iter().map(row)).collect::<Vec<_>>().join("\n")
}

pub(super) fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

pub(super) fn code(text: &str) -> String {
    let text = inert_line(text);
    let ticks = ticks(&text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    let ticks = ticks(text, 3);
    format!("{ticks}{language}\n{text}\n{ticks}")
}

/// Returns a run of at least `least` backticks that is longer than any run in the text.
fn ticks(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
