//! The tables that the formats share. Each is a heading row and then the body, or else empty.

use super::words::{list, shorten};
use crate::check::{FileCoverage, Outcome, Report, Share, Support};
use crate::config::Level;
use crate::contract::{HostId, Operation, Runtime};

/// Returns the table of runtimes, which is empty if the engine's requirements are not known.
pub fn runtimes(report: &Report) -> Vec<Vec<String>> {
    if report.runtimes.is_empty() {
        return Vec::new();
    }
    let heading = ["runtime"].into_iter().chain(Operation::ALL.map(Operation::name));
    let row = |runtime: Runtime| {
        let cell = |operation| {
            let found = report
                .runtimes
                .iter()
                .find(|it| (it.runtime, it.operation) == (runtime, operation));
            found.map_or("met".into(), support)
        };
        [runtime.to_string()].into_iter().chain(Operation::ALL.map(cell)).collect()
    };
    [heading.map(String::from).collect()].into_iter().chain(Runtime::ALL.map(row)).collect()
}

fn support(support: &Support) -> String {
    let lack = match support.missing.as_slice() {
        [] => "malformed".into(),
        missing => format!("lacks {}", list(missing.iter().map(|name| shorten(name, 40)))),
    };
    match (support.met, support.enforced) {
        (true, _) => "met".into(),
        (false, true) => format!("rejected: {lack}"),
        (false, false) => format!("{lack} (not enforced)"),
    }
}

pub fn hosts(report: &Report) -> Vec<Vec<String>> {
    let heading =
        ["host", "result", "scenarios run", "errors", "warnings"].map(String::from).to_vec();
    let rows = report.hosts.iter().map(|host| host_row(report, *host));
    let mut table: Vec<_> = [heading].into_iter().chain(rows).collect();
    // A campaign keeps only a sample of its cases as scenarios.
    if report.campaign.is_some() {
        table.iter_mut().for_each(|row| drop(row.remove(2)));
    }
    table
}

fn host_row(report: &Report, host: HostId) -> Vec<String> {
    let planned: Vec<_> = report.scenarios.iter().filter(|it| it.host == host).collect();
    let ran = planned.iter().filter(|scenario| scenario.has_run()).count();
    let broke_off = planned.iter().any(|it| matches!(it.outcome, Outcome::Incomplete(_)));
    let found = |level| {
        report
            .findings
            .iter()
            .filter(|it| it.is_established() && it.level == level && it.hosts.contains(&host))
            .count()
    };
    let result = match (found(Level::Error), found(Level::Warning)) {
        (1.., _) => "has errors",
        _ if report.findings.iter().any(|it| report.fails(it) && it.hosts.contains(&host)) => {
            "fails"
        }
        _ if ran == 0 => "not checked",
        _ if broke_off || !report.shortfalls_of_the_whole().is_empty() => "partly checked",
        (_, 1..) => "passes, with warnings",
        _ => "passes",
    };
    let counts = [found(Level::Error), found(Level::Warning)].map(|number| number.to_string());
    [host.to_string(), result.into(), format!("{ran} of {}", planned.len())]
        .into_iter()
        .chain(counts)
        .collect()
}

/// Returns the table of a campaign's coverage of each of the engine's files.
pub fn coverage(report: &Report) -> Vec<Vec<String>> {
    let files = report.campaign.as_ref().map_or(&[][..], |campaign| &campaign.coverage);
    coverage_of(files)
}

pub fn coverage_of(files: &[FileCoverage]) -> Vec<Vec<String>> {
    if files.is_empty() {
        return Vec::new();
    }
    let sum = |share: fn(&FileCoverage) -> Share| files.iter().map(share).sum();
    let all = FileCoverage {
        path: "all".into(),
        lines: sum(|it| it.lines),
        branches: sum(|it| it.branches),
    };
    let rows = files.iter().chain((files.len() > 1).then_some(&all));
    let rows = rows.map(|it| vec![it.path.clone(), it.lines.to_string(), it.branches.to_string()]);
    [["file", "lines", "branches"].map(String::from).to_vec()].into_iter().chain(rows).collect()
}
