//! The report as JUnit XML: a test case for each rule, and one for the run as a whole.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::place::Sources;
use super::{inert, inert_line, text, words};
use crate::check::{Finding, Report};
use crate::rules::{RuleStatus, Status};

pub fn render(report: &Report) -> String {
    let mut rules: Vec<_> = report.rules.iter().collect();
    rules.sort_by_key(|it| it.rule.id);
    let mut junit =
        quick_junit::Report::new(format!("ctxcheck: {}", inert_line(&report.subject.name)));
    for family in rules.chunk_by(|one, other| one.rule.family() == other.rule.family()) {
        let cases = family.iter().map(|rule| rule_case(report, rule));
        junit.add_test_suite(suite(family[0].rule.family(), cases));
    }
    let stale = report.stale.iter().map(|entry| {
        let name = inert_line(&format!("stale in the baseline: {} ({})", entry.rule, entry.cause));
        TestCase::new(name, failing(NonSuccessKind::Failure, &words::stale(entry), ""))
    });
    junit.add_test_suite(suite("run", stale.chain([whole_run(report)])));
    junit.set_time(report.elapsed);
    let xml = junit.to_string().expect("XML can be written to a string");
    // Jenkins's schema has no such attribute on the outermost element.
    xml.replacen(&format!(" skipped=\"{}\"", junit.skipped), "", 1)
}

fn suite(name: &str, cases: impl Iterator<Item = TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    for mut case in cases {
        case.set_classname(format!("ctxcheck.{name}"));
        suite.add_test_case(case);
    }
    suite
}

fn rule_case(report: &Report, rule: &RuleStatus) -> TestCase {
    let findings = report.findings.iter().filter(|finding| finding.rule.id == rule.rule.id);
    let (fails, tolerated): (Vec<_>, Vec<_>) = findings.partition(|finding| report.fails(finding));
    let status = match (fails.first(), rule.status) {
        (Some(first), _) => {
            failing(NonSuccessKind::Failure, &first.message, &in_full(report, &fails))
        }
        (None, Status::Passed | Status::Failed) => TestCaseStatus::success(),
        (None, status) => {
            let note =
                rule.note.as_ref().map(|note| format!(": {}", note.text())).unwrap_or_default();
            let mut skipped = TestCaseStatus::skipped();
            skipped.set_description(inert_line(&format!("{}{note}", words::status(status))));
            skipped
        }
    };
    let mut case = TestCase::new(rule.rule.id, status);
    if !tolerated.is_empty() {
        case.set_system_out(in_full(report, &tolerated));
    }
    case
}

/// Returns the test case for the whole run. It is an error if the run is incomplete, so that such a
/// run does not look green just because its rules found nothing.
fn whole_run(report: &Report) -> TestCase {
    let gaps = words::gaps(report);
    let is_incomplete = !report.shortfalls().is_empty();
    let details = gaps.iter().map(|gap| format!("{}: {}", gap.what, gap.details(usize::MAX)));
    let details =
        [words::scenario_counts(report)].into_iter().chain(details).chain(report.notes.clone());
    let details = details.map(|line| inert_line(&line) + "\n").collect::<String>();
    let name = "the run is complete";
    if is_incomplete {
        return TestCase::new(
            name,
            failing(NonSuccessKind::Error, &words::headline(report), &details),
        );
    }
    let mut case = TestCase::new(name, TestCaseStatus::success());
    case.set_system_out(details);
    case
}

fn failing(kind: NonSuccessKind, message: &str, description: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(inert_line(message)).set_description(inert(description));
    status
}

fn in_full(report: &Report, findings: &[&Finding]) -> String {
    let sources = std::cell::LazyCell::new(|| Sources::of(report));
    findings.iter().map(|finding| text::plain(finding, &sources)).collect::<Vec<_>>().join("\n\n")
}
