//! A diff of two builds, written out for people and for programs.

mod html;
mod json;
mod markdown;
mod text;
mod words;

pub use self::json::schema;
use super::place::Sources;
use super::{Format, annotations};
use crate::check::Verdict;
use crate::diff::{Diff, UpgradeStatus};

pub const FORMATS: [Format; 5] =
    [Format::Text, Format::Json, Format::Markdown, Format::Html, Format::Github];

/// Renders a diff. A format that is not among [`FORMATS`] is rendered as text.
pub fn render(diff: &Diff, format: Format) -> String {
    let sources = &Sources::of(&diff.report);
    match format {
        Format::Json => json::render(diff, sources),
        Format::Html => html::render(diff, sources),
        Format::Markdown => markdown::render(diff, sources),
        Format::Github => text::render(diff, sources) + &as_annotations(diff, sources),
        _ => text::render(diff, sources),
    }
}

fn as_annotations(diff: &Diff, sources: &Sources) -> String {
    let annotation = |kind, title: &str, line: Option<&crate::diff::Line>, message: &str| {
        let mut properties = vec![("title", title.to_owned())];
        if let Some(line) = line {
            let place = sources.at(&line.file, line.line as usize, 1);
            properties.extend([("file", place.path), ("line", place.line.to_string())]);
        }
        annotations::command(kind, &properties, message)
    };
    let findings = words::regressions(diff).into_iter().filter(|it| !it.finding.baselined);
    let mut commands: String =
        findings.map(|it| annotations::finding(&diff.report, &it.finding, sources)).collect();
    let failed =
        diff.upgrade.problems.iter().filter(|_| diff.upgrade.status == UpgradeStatus::Failed);
    commands.extend(failed.map(|it| annotation("error", "The upgrade fails", None, it)));
    commands.extend(diff.exceeded.iter().map(|it| annotation("error", "Over a limit", None, it)));
    for change in &diff.changes {
        let kind = if diff.fails_on_change { "error" } else { "notice" };
        let message = format!("{}\nreplay: {}", change.title, change.replay);
        commands += &annotation(kind, "A change of behaviour", change.lines.first(), &message);
    }
    for run in words::unreached_runs(diff) {
        let message = format!("No session ran {}.", words::range(run));
        commands += &annotation("warning", "Changed, and never run", run.first(), &message);
    }
    if diff.verdict() == Verdict::Incomplete {
        let message = "The diff is incomplete. The summary says why.";
        commands += &annotation("error", "ctxcheck", None, message);
    }
    commands
}
