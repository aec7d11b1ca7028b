//! The list of rules, and findings that must not be doubled. `tests/sweep` plays every mutant.

use std::collections::BTreeSet;

use ctxcheck::check::Verdict;
use ctxcheck::rules;

use crate::mutant::Mutant;
use crate::subject::Subject;

fn rules_tripped(mutant: &str, scenario: &str) -> Vec<&'static str> {
    let mut mutant = Mutant::named(mutant);
    mutant.scenario = Some(scenario.into());
    let findings = Subject::built(&mutant, mutant.build()).run().findings;
    findings.iter().filter(|it| !it.is_timed).map(|it| it.rule.id).collect()
}

#[test]
fn every_rule_is_named_by_a_mutant() {
    let mut mutants = Mutant::all();
    mutants.retain(|it| it.search.is_none());
    let named: BTreeSet<_> = mutants.iter().flat_map(Mutant::rules).collect();
    let idle: Vec<_> = rules::all().map(|rule| rule.id).filter(|id| !named.contains(id)).collect();
    // No built-in scenario makes a malformed call, or has an `expect` step.
    assert_eq!(idle, ["params/damaged", "expect/unmet"]);
}

#[test]
fn a_repeat_that_needs_no_retry_is_not_blamed_on_one() {
    let tripped = rules_tripped("store-and-live-overlap", "commit/overlapping-retries");
    assert_eq!(tripped, ["history/duplicate"]);
}

#[test]
fn an_echo_of_a_subagents_prompt_is_one_finding() {
    assert_eq!(rules_tripped("echoes-prompt", "subagent/isolated"), ["history/prompt-echo"]);
}

#[test]
fn the_built_in_engine_passes_every_scenario() {
    let mut subject = Subject::find("builtin:legacy");
    subject.plan.hosts.truncate(1);
    let report = subject.run();
    let messages: Vec<_> =
        report.findings.iter().filter(|it| !it.is_timed).map(|it| &it.message).collect();
    assert_eq!((messages, report.verdict()), (Vec::new(), Verdict::Pass));
}

#[test]
fn every_rule_has_a_whole_page_in_the_file_of_its_name() {
    for rule in rules::all() {
        let texts = [rule.title, rule.harm, rule.help, rule.reason, rule.wrong, rule.right];
        assert!(texts.iter().all(|text| !text.is_empty()), "{}", rule.id);
        assert!(rule.wrong != rule.right, "{}", rule.id);
        let file = format!("harness/src/rules/{}.rs", rule.id.replace('-', "_"));
        let text = std::fs::read_to_string(crate::user::repository(&file)).unwrap();
        assert!(text.contains(rule.id), "{}", rule.id);
    }
}
