//! Faults that were written without sight of the rules: rebuilt bug reports, and memory bugs.

use ctxcheck::config::Level;

use crate::mutant::Mutant;
use crate::rules::subject_for;

/// Returns the mutants whose scenario no longer trips their rule.
fn escaped(mutants: &[Mutant]) -> Vec<&str> {
    let is_caught = |mutant: &Mutant| {
        let (Some(rule), Some(scenario)) = (&mutant.rule, &mutant.scenario) else {
            return mutant.missed.is_some();
        };
        let findings = subject_for(mutant, mutant.build(), Some(scenario)).run().findings;
        findings.iter().any(|it| it.rule.id == rule && (mutant.advice || it.level < Level::Advice))
    };
    mutants.iter().filter(|it| !is_caught(it)).map(|it| it.name.as_str()).collect()
}

#[test]
fn each_reported_fault_trips_its_rule_or_says_why_not() {
    let mutants = Mutant::reported();
    assert!(
        mutants.iter().all(|it| it.report.as_ref().is_some_and(|it| it.starts_with("https://")))
    );
    assert_eq!(escaped(&mutants), [""; 0]);
}

#[test]
fn each_memory_bug_trips_its_rule_or_says_why_not() {
    assert_eq!(escaped(&Mutant::memory_bugs()), [""; 0]);
}
