//! A diff for a terminal.

use anstyle::{AnsiColor, Style};

use super::words;
use crate::config::Level;
use crate::diff::{Change, Diff};
use crate::report::place::Sources;
use crate::report::text::{BOLD, in_brief, in_full, labelled, table, verdict_style};
use crate::report::{self, inert_line};

const MAX_FINDINGS_IN_FULL: usize = 3;
const MAX_ROWS: usize = 12;
const MAX_UNREACHED: usize = 20;

pub fn render(diff: &Diff, sources: &Sources) -> String {
    let mut sections = Vec::new();
    for (index, regression) in words::regressions(diff).into_iter().enumerate() {
        let finding = &regression.finding;
        let text = match index < MAX_FINDINGS_IN_FULL && diff.report.fails(finding) {
            true => in_full(finding, None, sources),
            false => in_brief(finding, true, sources),
        };
        sections
            .push(format!("{BOLD}{}{BOLD:#}\n{text}", inert_line(&words::standing(regression))));
    }
    sections.push(each(words::upgrade_problems(diff), |it| labelled(Level::Error, "upgrade", it)));
    sections.extend(diff.changes.iter().map(change));
    sections.push(each(words::fixed(diff), |it| bold("fixed", it)));
    sections.push(each(words::unreached(diff, MAX_UNREACHED), |it| {
        labelled(Level::Warning, "never ran", it)
    }));
    sections.push(table(&words::figures(diff)));
    sections.push(each(diff.exceeded.clone(), |it| labelled(Level::Error, "exceeded", it)));
    sections.push(each(words::notes(diff), |it| bold("note", it)));
    sections.push(each(words::shortfalls(diff), |it| labelled(Level::Warning, "incomplete", it)));

    let facts: String = words::facts(diff).iter().map(|(name, it)| bold(name, it) + "\n").collect();
    let (verdict, name) = (diff.verdict(), inert_line(&diff.report.subject.name));
    let (style, verdict) = (verdict_style(verdict), report::words::verdict(verdict));
    sections.push(format!("{facts}{style}{verdict}{style:#}: {name}: {}", words::headline(diff)));
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n") + "\n"
}

fn change(change: &Change) -> String {
    let details = words::details(change).into_iter();
    let details = details.map(|(name, text)| format!("  = {}", bold(name, &text)));
    let title = labelled(Level::Advice, "change", &change.title);
    let rows = rows(change).into_iter().map(|line| {
        let style = match line.chars().next() {
            Some('-') => AnsiColor::Red.on_default(),
            Some('+') => AnsiColor::Green.on_default(),
            _ => Style::new(),
        };
        format!("  | {style}{line}{style:#}")
    });
    Vec::from_iter([title].into_iter().chain(rows).chain(details)).join("\n")
}

/// Returns the first rows of a change as a unified diff.
pub fn rows(change: &Change) -> Vec<String> {
    let lines = change.rows.iter().take(MAX_ROWS).flat_map(words::unified);
    let lines = lines.map(|(sign, text)| inert_line(&format!("{sign} {text}")));
    lines.chain((change.rows.len() > MAX_ROWS).then(|| "  …".into())).collect()
}

fn bold(label: &str, text: &str) -> String {
    format!("{BOLD}{label}{BOLD:#}: {}", inert_line(text))
}

fn each(texts: impl IntoIterator<Item = String>, line: impl Fn(&str) -> String) -> String {
    Vec::from_iter(texts.into_iter().map(|text| line(&text))).join("\n")
}
