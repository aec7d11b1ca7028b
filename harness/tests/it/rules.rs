//! What the matrix of rules by mutants must show. `harness/tests/matrix.rs` records it.

use std::collections::{BTreeMap, BTreeSet};

use ctxcheck::check::{self, Verdict};
use ctxcheck::config::Level;
use ctxcheck::rules;

use crate::mutant::Mutant;
use crate::subject::Subject;

const MATRIX: &str = include_str!("../../../snapshots/matrix.snap");

struct Cell {
    level: &'static str,
    rule: &'static str,
    scenario: &'static str,
}

fn matrix() -> BTreeMap<&'static str, Vec<Cell>> {
    let mut matrix: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut mutant = "";
    for line in MATRIX.rsplit("---\n").next().unwrap().lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [level, rule, scenario] => matrix.entry(mutant).or_default().push(Cell { level, rule, scenario }),
            _ => mutant = line,
        }
    }
    matrix
}

#[test]
fn every_rule_is_tripped_by_a_mutant() {
    let tripped: BTreeSet<_> = matrix().into_values().flatten().map(|cell| cell.rule).collect();
    // Only a malformed call shows this one, and no built-in scenario makes any.
    let is_scripted = |id: &&str| *id != "params/damaged";
    let idle: Vec<_> = rules::all().map(|rule| rule.id).filter(is_scripted).filter(|id| !tripped.contains(id)).collect();
    assert_eq!(idle, [""; 0]);
}

/// Plays only the scenario of each mutant's worst finding, which keeps this quick.
#[test]
fn every_mutant_is_caught() {
    let (matrix, mut missed) = (matrix(), Vec::new());
    for mutant in Mutant::all() {
        let worst = matrix.get(&*mutant.name).map(|cells| &cells[0]);
        let is_caught = worst.filter(|cell| mutant.advice || cell.level != "advice").is_some_and(|cell| {
            let mut subject = Subject::mutant(&mutant);
            let mut scenarios = subject.plan.groups.concat();
            scenarios.retain(|scenario| scenario.name == cell.scenario);
            subject.plan.groups = check::groups(scenarios);
            subject.plan.rules = vec![rules::find(cell.rule).unwrap()];
            subject.run().findings.iter().any(|finding| finding.confirmed)
        });
        missed.extend((!is_caught).then_some(mutant.name));
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn legacy_and_the_simple_engines_get_no_error_or_warning() {
    for name in ["legacy", "delegating", "owning"] {
        let report = Subject::find(&format!("builtin:{name}")).run();
        let alarms = report.findings.iter().filter(|finding| finding.level < Level::Advice);
        assert_eq!(alarms.map(|finding| &*finding.message).collect::<Vec<_>>(), [""; 0], "{name}");
        assert_eq!(report.verdict(), Verdict::Pass, "{name}");
    }
}

#[test]
fn every_rule_has_a_whole_page() {
    for rule in rules::all() {
        let texts = [rule.title, rule.harm, rule.help, rule.reason, rule.wrong, rule.right];
        assert!(texts.iter().all(|text| !text.is_empty()) && !rule.not_flagged.is_empty(), "{}", rule.id);
        assert_ne!(rule.wrong, rule.right, "{}", rule.id);
        let file = format!("{}/harness/src/rules/{}.rs", env!("CARGO_MANIFEST_DIR"), rule.id.replace('-', "_"));
        assert!(std::fs::read_to_string(file).unwrap().contains(rule.id), "{}", rule.id);
    }
}
