//! The matrix of rules by mutants: each mutant, a scenario that catches it, and the rules that trip.

use ctxcheck::check::{Finding, Verdict};
use ctxcheck::config::Level;
use ctxcheck::rules;
use tempfile::TempDir;

use crate::mutant::{Mutant, engines_folder};
use crate::subject::Subject;

const RECORDED: &str = include_str!("../../../snapshots/matrix.snap");

/// The scenario that catches a mutant, and the rules that it trips there.
pub fn recorded_row(mutant: &Mutant) -> Option<(&'static str, Vec<&'static str>)> {
    let mut rows = RECORDED.lines().map(str::split_whitespace);
    let mut cells = rows.find_map(|mut row| (row.next()? == mutant.name).then_some(row))?;
    Some((cells.next()?, cells.filter_map(|cell| cell.split(':').next()).collect()))
}

pub fn subject_for(mutant: &Mutant, built: TempDir, scenario: Option<&str>) -> Subject {
    let mut subject = Subject::built(mutant, built);
    if let Some(name) = scenario {
        subject.plan.groups.iter_mut().for_each(|group| group.retain(|it| it.name == name));
    }
    subject
}

/// What one scenario finds, or what all do. A busy machine can make any engine slow.
fn findings(mutant: &Mutant, scenario: Option<&str>) -> Vec<Finding> {
    let mut findings = subject_for(mutant, mutant.build(), scenario).run().findings;
    findings.retain(|it| {
        it.is_established() && (it.rule.id != "lifecycle/slow" || mutant.kind == "stall")
    });
    let is_caught = findings.iter().any(|it| mutant.advice || it.level < Level::Advice);
    if is_caught { findings } else { Vec::new() }
}

/// The whole of the suites is played only if the recorded scenario no longer catches the mutant.
fn row(mutant: &Mutant, recorded: Option<&str>) -> String {
    let mut found = recorded.map(|name| findings(mutant, Some(name))).unwrap_or_default();
    if found.is_empty() {
        let worst = findings(mutant, None).into_iter().next();
        let names =
            worst.into_iter().flat_map(|worst| [vec![worst.scenario], worst.also_in].concat());
        // Some scenarios show a fault only after others.
        let mut alone = names.map(|name| findings(mutant, Some(&name)));
        found = alone.find(|found| !found.is_empty()).unwrap_or_default();
    }
    let scenario = found.first().map_or("MISSED", |worst| &worst.scenario);
    let mut cells: Vec<_> =
        found.iter().map(|it| format!("{}:{:?}", it.rule.id, it.level)).collect();
    cells.dedup();
    let row = format!("{:36} {scenario:46} {}", mutant.name, cells.join(" ").to_lowercase());
    eprintln!("{row}");
    row
}

#[test]
fn every_mutant_is_caught_and_every_rule_is_tripped() {
    let rows: Vec<_> =
        Mutant::all().iter().map(|it| row(it, recorded_row(it).map(|(name, _)| name))).collect();
    let matrix = rows.join("\n");
    insta::with_settings!({
        snapshot_path => "../../../snapshots",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!("matrix", matrix) });

    assert!(!matrix.contains("MISSED"));
    let idle = rules::all().map(|rule| rule.id).filter(|id| !matrix.contains(&format!(" {id}:")));
    // No built-in scenario makes a malformed call, or has an `expect` step.
    assert_eq!(idle.collect::<Vec<_>>(), ["params/damaged", "expect/unmet"]);
}

#[test]
fn a_repeat_that_needs_no_retry_is_not_blamed_on_one() {
    let mutant = Mutant::read(&engines_folder().join("mutants/store-and-live-overlap.toml"));
    let found = findings(&mutant, Some("commit/overlapping-retries"));
    assert_eq!(found.iter().map(|it| it.rule.id).collect::<Vec<_>>(), ["history/duplicate"]);
}

#[test]
fn an_echo_of_a_subagents_prompt_is_one_finding() {
    let mutant = Mutant::read(&engines_folder().join("mutants/echoes-prompt.toml"));
    let found = findings(&mutant, Some("subagent/isolated"));
    assert_eq!(found.iter().map(|it| it.rule.id).collect::<Vec<_>>(), ["history/prompt-echo"]);
}

#[test]
fn legacy_and_the_simple_engines_get_no_error_or_warning() {
    for name in ["legacy", "delegating", "owning"] {
        let mut subject = Subject::find(&format!("builtin:{name}"));
        subject.plan.hosts.truncate(1);
        let report = subject.run();
        let alarms = report.findings.iter().filter(|finding| finding.level < Level::Advice);
        assert_eq!(alarms.map(|finding| &*finding.message).collect::<Vec<_>>(), [""; 0], "{name}");
        assert_eq!(report.verdict(), Verdict::Pass, "{name}");
    }
}

#[test]
fn every_rule_has_a_whole_page_in_the_file_of_its_name() {
    for rule in rules::all() {
        let texts = [rule.title, rule.harm, rule.help, rule.reason, rule.wrong, rule.right];
        assert!(texts.iter().all(|text| !text.is_empty()), "{}", rule.id);
        assert!(rule.wrong != rule.right && !rule.not_flagged.is_empty(), "{}", rule.id);
        let file = format!(
            "{}/harness/src/rules/{}.rs",
            env!("CARGO_MANIFEST_DIR"),
            rule.id.replace('-', "_")
        );
        assert!(std::fs::read_to_string(file).unwrap().contains(rule.id), "{}", rule.id);
    }
}
