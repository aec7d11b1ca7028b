//! The author's own scenarios, and their `expect` steps.

use crate::user::Folder;

const OWN: &str = "ctxcheck-scenarios/mine.yaml";
const SESSION: &str = "steps:
  - turn: { user: My name is Kit. }
  - turn: { times: 12, user: medium, reply: large }
  - compact: {}
  - turn: { session: other, user: Hello there. }
  - turn: {}
";

fn run(expectation: &str) -> crate::user::Ran {
    let folder = Folder::with_engine(&[]);
    folder.write(OWN, format!("{SESSION}  - expect: {expectation}\n"));
    folder.ctxcheck("run . --host 2026.9 --scenario mine --rule expect")
}

#[test]
fn what_holds_passes_and_a_summary_keeps_the_expected_words() {
    run("{ prompt-contains: [Kit], prompt-lacks: [My name, Hello], max-tokens: 30000, compacted: true }").exits(0);
    run("{ session: other, prompt-contains: Hello there, compacted: false }").exits(0);
}

#[test]
fn what_does_not_hold_is_an_error_at_its_line() {
    let failures = [
        ("{ prompt-contains: Hello }", r#"the prompt lacks "Hello""#),
        ("{ session: other, prompt-lacks: Hello }", r#"the prompt contains "Hello""#),
        ("{ max-tokens: 100 }", "and may have 100"),
        ("{ compacted: false }", "the session has been compacted"),
        ("{ session: other, compacted: true }", "has not been compacted"),
        ("{ session: nobody, prompt-lacks: Kit }", "no request"),
    ];
    for (expectation, message) in failures {
        run(expectation).exits(1).says("error[expect/unmet]").says(message).says("mine.yaml:7:5");
    }
}

#[test]
fn an_expectation_that_cannot_fail_is_refused() {
    run("{}").exits(2).says("asserts nothing");
    run("{ prompt-contains: '' }").exits(2).says("the empty text");
    run("{ prompt-contain: Kit }").exits(2).says("prompt-contains");
}

#[test]
fn they_are_listed_and_join_the_default_run_on_every_host() {
    let folder = Folder::with_engine(&[]);
    folder.write(OWN, "about: Mine.\nsteps: [turn: {}]");
    folder.ctxcheck("scenarios").exits(0).says("budget/cjk").says("Mine.");

    folder.write("index.js", "throw new Error('a refused plugin makes the run short');");
    let report = folder.ctxcheck("run . --format json").exits(1).json();
    let own = report["scenarios"].as_array().unwrap().iter().filter(|it| it["name"] == "mine");
    assert_eq!(own.count(), report["hosts"].as_array().unwrap().len());
}

#[test]
fn a_step_that_cannot_be_played_leaves_the_run_incomplete() {
    let folder = Folder::with_engine(&[]);
    for (step, reason) in [
        ("tool: { name: serch }", "no tool \"serch\""),
        ("service: { is: down }", "declares no service"),
        ("fault: { is: lost-request }\n  - turn: {}", "declares no service"),
        ("recall: {}", "line 3 was skipped, because `intent.recall`"),
        ("call: { method: bootstrap }", "no engine with `bootstrap`"),
        ("redeliver: {}", "without durable turns"),
    ] {
        folder.write(OWN, format!("steps:\n  - turn: {{}}\n  - {step}\n"));
        folder.ctxcheck("run . --scenario first-turn --scenario mine").exits(3).says(reason);
    }
}

#[test]
fn a_scenario_for_older_hosts_needs_only_one_host_that_plays_it() {
    let folder = Folder::with_engine(&[]);
    folder.write(OWN, "steps: [turn: {}, redeliver: {}]");
    folder.run("--host 2026.7 --scenario mine").exits(0);
}

#[test]
fn linked_folders_are_followed_and_a_link_that_leads_nowhere_is_an_error() {
    let folder = Folder::with_engine(&[]);
    folder.write(OWN, "steps: [turn: {}]");
    folder
        .write("common/linked.yaml", "steps: [turn: {}, expect: { prompt-contains: never said }]");
    let link = folder.path("ctxcheck-scenarios/more");
    std::os::unix::fs::symlink("../common", &link).unwrap();
    folder.run("--suite ctxcheck-scenarios").exits(1).says("expect/unmet");

    std::fs::remove_dir_all(folder.path("common")).unwrap();
    folder.run("--scenario mine").exits(2).says("ctxcheck-scenarios/more");
}
