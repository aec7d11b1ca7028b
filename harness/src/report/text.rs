//! The report for a terminal, in the style of a compiler's.

use annotate_snippets::{self as snippets, AnnotationKind, Group, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use super::{inert_line, tables, words};
use crate::check::{Excerpt, FileCoverage, Finding, Report, Verdict};
use crate::config::Level;
use crate::contract::Method;

const BOLD: Style = Style::new().bold();
/// So that a badly broken engine's report still fits on a screen or two.
const MOST_IN_FULL: usize = 4;
const LOG_LINES: usize = 4;
const LOG_CHARACTERS: usize = 200;
const NAMES_PER_GAP: usize = 3;
/// Source lines past this width are cut around the step.
const WIDTH: usize = 140;

pub fn render(report: &Report) -> String {
    // A run of one scenario is a replay or a close look, where every finding is wanted in full.
    let is_close_look = report.scenarios.windows(2).all(|pair| pair[0].name == pair[1].name);
    let findings = words::in_order(report);
    let counts = findings.iter().take_while(|it| !it.baselined);
    let shown = match is_close_look {
        true => counts.count(),
        false => counts.take(MOST_IN_FULL).take_while(|it| it.level < Level::Advice).count(),
    };
    let (full, brief) = findings.split_at(shown);

    let mut sections = Vec::new();
    for (index, finding) in full.iter().enumerate() {
        let same_rule = full[..index].iter().rfind(|earlier| earlier.rule.id == finding.rule.id);
        sections.push(in_full(finding, same_rule.copied()));
    }
    sections.push(lines(brief.iter().copied().map(in_brief)));
    sections.push(lines(
        report.stale.iter().map(|it| labelled(Level::Error, "stale", &words::stale(it))),
    ));
    if report.runtimes.iter().any(|support| !support.met) {
        sections.push(table(&tables::runtimes(report)));
    }
    sections.push(table(&tables::coverage(report)));
    sections.push(notes(report));
    sections.push(summary(report));
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n") + "\n"
}

/// One finding without colours, for other formats to quote.
pub fn plain(finding: &Finding) -> String {
    anstream::adapter::strip_str(&in_full(finding, None)).to_string()
}

/// What an `earlier` finding of the same rule has said is not said again.
fn in_full(finding: &Finding, earlier: Option<&Finding>) -> String {
    let level = match finding.level {
        Level::Error => snippets::Level::ERROR,
        Level::Warning => snippets::Level::WARNING,
        Level::Advice => snippets::Level::HELP.with_name("advice"),
    };
    let mut group =
        Group::with_title(level.primary_title(words::title(finding)).id(finding.rule.id));
    let message = inert_line(&finding.message);
    group = match finding.step.as_ref().and_then(|step| snippet(step, &message)) {
        Some(snippet) => group.element(snippet),
        None => group.element(note("found", &message)),
    };
    if let Some(code) = &finding.code {
        let place = format!("{}:{}:{}", code.path, code.at.line, code.at.column);
        group = group.element(note("thrown at", &place));
    }
    let also = match finding.also_in.len() {
        0 => String::new(),
        others => format!(" (and in {})", words::count(others, "other scenario")),
    };
    let mut notes = vec![note("hosts", &(words::list(&finding.hosts) + &also))];
    notes.extend(words::spread(finding).map(|text| note("baseline", &text)));
    notes.extend(earlier.is_none().then(|| note("harm", finding.rule.harm)));
    notes.extend(
        earlier.is_none_or(|it| it.help != finding.help).then(|| note("help", &finding.help)),
    );
    let logs = &finding.logs[finding.logs.len().saturating_sub(LOG_LINES)..];
    notes.extend(logs.iter().map(|line| note("log", &words::shorten(line, LOG_CHARACTERS))));
    notes.push(note("replay", &finding.replay));
    Renderer::styled().term_width(WIDTH).render(&[group.elements(notes)])
}

/// The step's first line, with its first word underlined.
fn snippet<'a>(step: &Excerpt, label: &'a str) -> Option<Snippet<'a, snippets::Annotation<'a>>> {
    let line = step.text.lines().nth(step.at.line.checked_sub(1)?)?;
    let (column, _) = line.char_indices().nth(step.at.column.checked_sub(1)?)?;
    let (before, rest) = line.split_at(column);
    let word =
        rest.find([':', ',', ']', ' ']).unwrap_or(rest.len()).max(rest.ceil_char_boundary(1));
    let shown = inert_line(line);
    let start = shown.floor_char_boundary(before.len());
    let span = start..shown.ceil_char_boundary(start + word);
    let snippet = Snippet::source(shown).line_start(step.at.line).path(inert_line(&step.path));
    Some(snippet.annotation(AnnotationKind::Primary.span(span).label(label)))
}

fn note(name: &'static str, text: &str) -> snippets::Message<'static> {
    snippets::Level::NOTE.with_name(name).message(inert_line(text))
}

fn in_brief(finding: &Finding) -> String {
    let label = format!("{}[{}]", words::level(finding.level), finding.rule.id);
    let labels =
        words::labels(finding).iter().map(|label| format!(" ({label})")).collect::<String>();
    let first = labelled(finding.level, &label, &format!("{}{labels}", finding.message));
    let help = format!("\n  = help: {}", inert_line(&finding.help));
    match finding.level {
        _ if finding.baselined => first,
        Level::Advice => first + &help,
        _ => format!("{first}{help}\n  = replay: {}", inert_line(&finding.replay)),
    }
}

pub fn coverage_table(files: &[FileCoverage]) -> String {
    table(&tables::coverage_of(files))
}

fn table(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<_>> =
        rows.iter().map(|row| row.iter().map(|it| inert_line(it)).collect()).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    lines(rows.iter().enumerate().map(|(index, row)| {
        let cells =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column)));
        let style = if index == 0 { BOLD } else { Style::new() };
        format!("{style}{}{style:#}", cells.collect::<String>().trim_end())
    }))
}

fn notes(report: &Report) -> String {
    let notes = words::legend(report).into_iter().chain(report.notes.iter().map(String::as_str));
    let notes = notes.map(|text| format!("{BOLD}note{BOLD:#}: {}", inert_line(text)));
    let gaps = words::gaps(report).into_iter().map(|gap| {
        let text = gap.details(NAMES_PER_GAP);
        let style = if gap.is_incomplete { style(Level::Warning) } else { BOLD };
        format!("{style}{}{style:#}: {}", gap.what, inert_line(&text))
    });
    lines(notes.chain(gaps))
}

fn summary(report: &Report) -> String {
    let assemble = report.figures.methods.iter().find(|it| it.method == Method::Assemble);
    let assemble = assemble.map(|it| ("median assemble", format!("{:.1} ms", it.median_ms)));
    let figures = assemble.into_iter().chain(words::overall_figures(report));
    let rows = [
        ("figures", words::list(figures.map(|(label, value)| format!("{label} {value}")))),
        ("functions", inert_line(&words::functions(report).unwrap_or_default())),
        ("scenarios", words::scenario_counts(report)),
        ("rules", words::rule_counts(report)),
    ];
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    let rows = rows.map(|(label, text)| format!("{BOLD}{label}{BOLD:#}: {text}"));
    let verdict = report.verdict();
    let style = match verdict {
        Verdict::Pass => AnsiColor::BrightGreen.on_default().bold(),
        Verdict::Fail => style(Level::Error),
        Verdict::Incomplete => style(Level::Warning),
    };
    let (name, headline) = (inert_line(&report.subject.name), words::headline(report));
    lines(rows.chain([format!("{style}{}{style:#}: {name}: {headline}", words::verdict(verdict))]))
}

fn labelled(level: Level, label: &str, text: &str) -> String {
    let style = style(level);
    format!("{style}{label}{style:#}: {}", inert_line(text))
}

pub fn style(level: Level) -> Style {
    let colour = match level {
        Level::Error => AnsiColor::BrightRed,
        Level::Warning => AnsiColor::Yellow,
        Level::Advice => AnsiColor::BrightCyan,
    };
    colour.on_default().bold()
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}
