//! The report for a terminal, in the style of a compiler's.

use std::sync::LazyLock;

use annotate_snippets::{self as snippets, AnnotationKind, Group, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use regex::Regex;

use super::place::{Place, Sources};
use super::{inert_line, tables, traces, words};
use crate::check::{CodePlace, FileCoverage, Finding, Report, Verdict};
use crate::config::{Level, Secrets};
use crate::contract::Method;

pub(super) const BOLD: Style = Style::new().bold();
/// The most findings shown in full, so that a badly broken engine's report fits on a screen or two.
const MOST_IN_FULL: usize = 3;
/// The most findings shown in brief with their help.
const MOST_WITH_HELP: usize = 5;
const CODE_CHARACTERS: usize = 80;
const LOG_LINES: usize = 4;
const LOG_CHARACTERS: usize = 200;
const NAMES_PER_GAP: usize = 3;
/// Source lines past this width are cut around the step.
const WIDTH: usize = 140;

/// Matches the colons with which the renderer introduces a second file. GitHub would read them as a
/// workflow command.
static SECOND_FILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^((?: |\x1b\[[0-9;]*m)*):::").expect("the pattern is valid"));

pub fn render(report: &Report) -> String {
    let mut sections = findings(report);
    sections.push(lines(
        report.stale.iter().map(|it| labelled(Level::Error, "stale", &words::stale(it))),
    ));
    if report.runtimes.iter().any(|support| !support.met) {
        sections.push(table(&tables::runtimes(report)));
    }
    sections.push(table(&tables::coverage(report)));
    sections.push(notes(report));
    sections.push(summary(report));
    paragraphs(sections)
}

/// Renders the findings, what makes the run incomplete, what ran, and the verdict.
pub fn render_briefly(report: &Report) -> String {
    let mut sections = findings(report);
    let gaps = words::gaps(report).into_iter().filter(|gap| gap.is_incomplete);
    let played = format!("{BOLD}scenarios{BOLD:#}: {}", words::scenario_counts(report));
    sections.push(lines(gaps.map(|it| gap(&it)).chain([played, verdict(report)])));
    paragraphs(sections)
}

fn paragraphs(mut sections: Vec<String>) -> String {
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n") + "\n"
}

/// Returns the sections for the traces that were asked for, and for the findings.
fn findings(report: &Report) -> Vec<String> {
    // A run of one scenario is a replay or a debugging run, so it shows every finding in full.
    let is_close_look = report.scenarios.windows(2).all(|pair| pair[0].name == pair[1].name);
    let (groups, sources) = (words::by_cause(report), Sources::of(report));
    let counts = groups.iter().map(|(cause, _)| cause).take_while(|it| !it.baselined);
    let shown = match is_close_look {
        true => counts.count(),
        false => counts.take(MOST_IN_FULL).take_while(|it| it.level < Level::Advice).count(),
    };
    let (full, brief) = groups.split_at(shown);
    let with_effects = |text: String, effects: &[&Finding]| {
        lines(std::iter::once(text).chain(effects.iter().map(|it| as_effect(it))))
    };

    let mut sections = traces::as_text(report);
    for (index, (finding, effects)) in full.iter().enumerate() {
        let mut earlier = full[..index].iter().map(|(it, _)| *it);
        let same_rule = earlier.rfind(|it| it.rule.id == finding.rule.id);
        sections.push(with_effects(in_full(finding, same_rule, &sources), effects));
    }
    sections.push(lines(brief.iter().enumerate().map(|(index, (finding, effects))| {
        let is_help_new = groups[..shown + index].iter().all(|(it, _)| it.help != finding.help);
        with_effects(in_brief(finding, is_help_new && index < MOST_WITH_HELP, &sources), effects)
    })));
    sections
}

/// Renders one finding without colours, for other formats to quote.
pub fn plain(finding: &Finding, sources: &Sources) -> String {
    anstream::adapter::strip_str(&in_full(finding, None, sources)).to_string()
}

/// Renders a finding in full, without the notes that an `earlier` finding of the same rule has
/// shown.
pub(super) fn in_full(finding: &Finding, earlier: Option<&Finding>, sources: &Sources) -> String {
    let level = match finding.level {
        Level::Error => snippets::Level::ERROR,
        Level::Warning => snippets::Level::WARNING,
        Level::Advice => snippets::Level::HELP.with_name("advice"),
    };
    let mut group =
        Group::with_title(level.primary_title(words::title(finding)).id(finding.rule.id));
    let message = inert_line(&finding.message);
    let mut excerpts = sources.excerpts(finding).into_iter();
    let in_code = excerpts.next().map(|(place, line, _)| ((line, place), "in this code"));
    let in_step = finding.step.as_ref().and_then(|step| {
        let place = Place { path: step.path.clone(), line: step.at.line, column: step.at.column };
        Some((step.text.lines().nth(step.at.line.checked_sub(1)?)?, place))
    });
    let mut places: Vec<_> =
        in_code.into_iter().chain(in_step.map(|it| (it, "at this step"))).collect();
    // A failed `expect` step is the author's own assertion, so it is shown as the primary place.
    if finding.is_of_expectation() {
        places.reverse();
    }
    for (index, ((line, place), label)) in places.iter().enumerate() {
        let (kind, label) = match index {
            0 => (AnnotationKind::Primary, message.as_str()),
            _ => (AnnotationKind::Context, *label),
        };
        group = group.element(snippet(line, place, kind, label, sources.secrets));
    }
    if places.is_empty() {
        group = group.element(note("found", &message));
    }
    for (place, line, why) in excerpts {
        let code = words::shorten(sources.secrets.redact(line).trim(), CODE_CHARACTERS);
        group = group
            .element(note("or", &format!("{}:{}, where {why}: {code}", place.path, place.line)));
    }
    // A method's signature says nothing, so it gets no excerpt.
    if let Some(place) =
        sources.code(finding).filter(|it| places.iter().all(|((_, shown), _)| shown != it))
    {
        group = group.element(note("in", &format!("{}:{}", place.path, place.line)));
    }
    let is_shown = |code: &&CodePlace| {
        places.iter().any(|((_, it), _)| it.path.ends_with(&code.path) && it.line == code.at.line)
    };
    if let Some(code) = finding.code.as_ref().filter(|code| !is_shown(code)) {
        let place = format!("{}:{}:{}", code.path, code.at.line, code.at.column);
        group = group.element(note("thrown at", &place));
    }
    let also = match finding.also_in.len() {
        0 => String::new(),
        others => format!(" (and in {})", words::count(others, "other scenario")),
    };
    let mut notes = vec![note("hosts", &(words::list(&finding.hosts) + &also))];
    notes.extend(words::beyond_baseline(finding).map(|text| note("baseline", &text)));
    notes.extend(earlier.is_none().then(|| note("harm", finding.rule.harm)));
    notes.extend(
        earlier.is_none_or(|it| it.help != finding.help).then(|| note("help", &finding.help)),
    );
    let logs = &finding.logs[finding.logs.len().saturating_sub(LOG_LINES)..];
    notes.extend(logs.iter().map(|line| note("log", &words::shorten(line, LOG_CHARACTERS))));
    notes.push(note("replay", &finding.replay));
    let rendered = Renderer::styled().term_width(WIDTH).render(&[group.elements(notes)]);
    SECOND_FILE.replace_all(&rendered, "$1-->").into_owned()
}

/// Returns a line of a file, with the word at the place underlined.
fn snippet<'a>(
    line: &str,
    place: &Place,
    kind: AnnotationKind,
    label: &'a str,
    secrets: &Secrets,
) -> Snippet<'a, snippets::Annotation<'a>> {
    let column = line.char_indices().nth(place.column.saturating_sub(1)).map_or(0, |(at, _)| at);
    let (before, rest) = line.split_at(column);
    let word = rest.find([':', ',', ']', ' ', '(']).unwrap_or(rest.len());
    let shown = inert_line(&secrets.redact(line));
    let start = shown.floor_char_boundary(secrets.redact(before).len());
    let span = start..shown.ceil_char_boundary(start + word.max(1));
    let snippet = Snippet::source(shown).line_start(place.line).path(inert_line(&place.path));
    snippet.annotation(kind.span(span).label(label))
}

fn note(name: &'static str, text: &str) -> snippets::Message<'static> {
    snippets::Level::NOTE.with_name(name).message(inert_line(text))
}

fn as_effect(finding: &Finding) -> String {
    format!("  = leads to {}", first_line(finding))
}

fn first_line(finding: &Finding) -> String {
    let label = format!("{}[{}]", finding.level.name(), finding.rule.id);
    let labels: String = words::labels(finding).iter().map(|it| format!(" ({it})")).collect();
    labelled(finding.level, &label, &format!("{}{labels}", finding.message))
}

pub(super) fn in_brief(finding: &Finding, with_help: bool, sources: &Sources) -> String {
    let first = first_line(finding);
    let place =
        sources.code(finding).map(|it| format!("\n --> {}:{}", inert_line(&it.path), it.line));
    let help = with_help.then(|| format!("\n  = help: {}", inert_line(&finding.help)));
    let details: String = place.into_iter().chain(help).collect();
    match finding.level {
        _ if finding.baselined => first,
        Level::Advice => first + &details,
        _ => format!("{first}{details}\n  = replay: {}", inert_line(&finding.replay)),
    }
}

pub fn coverage_table(files: &[FileCoverage]) -> String {
    table(&tables::coverage_of(files))
}

pub(super) fn table(rows: &[Vec<String>]) -> String {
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
    lines(notes.chain(words::gaps(report).iter().map(gap)))
}

fn gap(gap: &words::Gap) -> String {
    let style = if gap.is_incomplete { style(Level::Warning) } else { BOLD };
    format!("{style}{}{style:#}: {}", gap.what, inert_line(&gap.details(NAMES_PER_GAP)))
}

fn summary(report: &Report) -> String {
    let assemble = report.figures.methods.iter().find(|it| it.method == Method::Assemble);
    let assemble = assemble.map(|it| ("median assemble", format!("{:.1} ms", it.median_ms)));
    let figures = assemble.into_iter().chain(words::overall_figures(report));
    let entry = report.subject.entry.as_ref().map(|path| inert_line(&path.to_string_lossy()));
    let rows = [
        ("loaded", entry.unwrap_or_default()),
        ("loading", inert_line(&words::loading(report).unwrap_or_default())),
        ("figures", words::list(figures.map(|(label, value)| format!("{label} {value}")))),
        ("functions", inert_line(&words::functions(report).unwrap_or_default())),
        ("scenarios", words::scenario_counts(report)),
        ("rules", words::rule_counts(report)),
    ];
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    let rows = rows.map(|(label, text)| format!("{BOLD}{label}{BOLD:#}: {text}"));
    let first =
        words::first_step(report).map(|it| format!("{BOLD}do first{BOLD:#}: {}", inert_line(&it)));
    lines(rows.chain([verdict(report)]).chain(first))
}

fn verdict(report: &Report) -> String {
    let verdict = report.verdict();
    let style = verdict_style(verdict);
    let (name, headline) = (inert_line(&report.subject.name), words::headline(report));
    format!("{style}{}{style:#}: {name}: {headline}", words::verdict(verdict))
}

pub(super) fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => AnsiColor::BrightGreen.on_default().bold(),
        Verdict::Fail => style(Level::Error),
        Verdict::Incomplete => style(Level::Warning),
    }
}

pub(super) fn labelled(level: Level, label: &str, text: &str) -> String {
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
