//! Every built-in scenario on every mutant, sound variant and reference engine.
//!
//! `MUTANTS=PREFIX,…` plays only some, and prints what they trip.

#[path = "it/mutant.rs"]
#[allow(dead_code, reason = "shared with the other tests")]
mod mutant;
#[path = "it/subject.rs"]
#[allow(dead_code, reason = "shared with the other tests")]
mod subject;

use std::fmt::Write;

use ctxcheck::check::{Finding, Verdict};
use ctxcheck::config::Level;
use ctxcheck::contract::HostId;
use mutant::Mutant;
use subject::Subject;

fn chosen(all: Vec<Mutant>) -> Vec<Mutant> {
    let wanted = std::env::var("MUTANTS").unwrap_or_default();
    all.into_iter()
        .filter(|it| wanted.split(',').any(|prefix| it.name.starts_with(prefix)))
        .collect()
}

fn row(finding: &Finding) -> String {
    let level = format!("{:?}", finding.level).to_lowercase();
    format!("  {level:7} {:30} {}", finding.rule.id, finding.scenario)
}

/// A busy machine can make any engine slow.
fn is_steady(mutant: &Mutant, finding: &Finding) -> bool {
    finding.confirmed && (finding.rule.id != "lifecycle/slow" || mutant.kind == "stall")
}

#[test]
fn rules_by_mutants() {
    let mut matrix = String::new();
    for mutant in chosen(Mutant::all()) {
        let report = Subject::mutant(&mutant).run();
        let mut rows = vec![mutant.name.clone()];
        rows.extend(report.findings.iter().filter(|it| is_steady(&mutant, it)).map(row));
        rows.dedup();
        eprintln!("{}", rows.join("\n"));
        writeln!(matrix, "{}", rows.join("\n")).unwrap();
    }
    if std::env::var_os("MUTANTS").is_none() {
        insta::with_settings!({ snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!("matrix", matrix);
        });
    }
}

#[test]
fn sound_variants_get_no_error_or_warning() {
    let mut alarms = Vec::new();
    for variant in chosen(Mutant::variants()) {
        let report = Subject::mutant(&variant).run();
        let raised = report.findings.iter().filter(|finding| finding.level < Level::Advice);
        alarms.extend(
            raised.map(|finding| format!("{}{}: {}", variant.name, row(finding), finding.message)),
        );
        if report.verdict() == Verdict::Incomplete {
            alarms.push(format!("{} is incomplete", variant.name));
        }
    }
    assert!(alarms.is_empty(), "{}", alarms.join("\n"));
}

#[test]
fn sound_engines_trip_nothing_on_any_host_that_they_declare() {
    for name in mutant::ENGINES.into_iter().chain(["legacy"]) {
        let mut subject = Subject::find(&format!("builtin:{name}"));
        let is_declared =
            |host: &HostId| *host != HostId::V2026_3 || matches!(name, "owning" | "legacy");
        subject.plan.hosts = HostId::ALL.into_iter().filter(is_declared).collect();
        let report = subject.run();
        let steady = report.findings.iter().filter(|finding| finding.rule.id != "lifecycle/slow");
        assert_eq!(steady.map(row).collect::<Vec<_>>(), [""; 0], "{name}");
        assert_eq!(report.verdict(), Verdict::Pass, "{name}");
    }
}
