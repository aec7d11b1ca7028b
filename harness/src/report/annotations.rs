//! Findings as the workflow commands with which GitHub Actions annotates a file.

use super::place::Sources;
use super::{inert, words};
use crate::check::{Finding, Report, Verdict};
use crate::config::Level;

pub fn render(report: &Report) -> String {
    let sources = Sources::of(report);
    let findings = words::in_order(report).into_iter().filter(|it| !it.baselined);
    let mut commands: String = findings.map(|it| finding(report, it, &sources)).collect();
    for entry in &report.stale {
        commands +=
            &command("error", &[("title", "Stale in the baseline".into())], &words::stale(entry));
    }
    if report.verdict() == Verdict::Incomplete {
        let message = "The run is incomplete. The summary says why.";
        commands += &command("error", &[("title", "ctxcheck".into())], message);
    }
    commands
}

pub(super) fn finding(report: &Report, finding: &Finding, sources: &Sources) -> String {
    let kind = match finding.level {
        _ if report.fails(finding) => "error",
        Level::Warning if finding.is_established() => "warning",
        _ => "notice",
    };
    let mut properties = vec![("title", format!("{}: {}", finding.rule.id, finding.rule.title))];
    if let Some(place) = sources.place(finding) {
        properties.extend([("file", place.path), ("line", place.line.to_string())]);
    }
    let Finding { message, help, replay, .. } = finding;
    command(kind, &properties, &format!("{message}\nhelp: {help}\nreplay: {replay}"))
}

pub(super) fn command(kind: &str, properties: &[(&str, String)], message: &str) -> String {
    let escape = |text: &str| inert(text).replace('%', "%25").replace('\n', "%0A");
    let property = |(name, value): &(&str, String)| {
        format!("{name}={}", escape(value).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties: Vec<_> = properties.iter().map(property).collect();
    format!("::{kind} {}::{}\n", properties.join(","), escape(message))
}
