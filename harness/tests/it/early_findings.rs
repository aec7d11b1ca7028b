//! A finding comes early: in a quick run, before the run ends, and with no time spent on known ones.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::user::Folder;

const RETRY_RULE: &str = "commit/retry-not-duplicate";

fn retry_finding(report: &Value) -> &Value {
    report["findings"].as_array().unwrap().iter().find(|it| it["rule"] == RETRY_RULE).unwrap()
}

#[test]
fn a_quick_run_plays_the_authors_scenarios_on_one_host_and_says_that_it_is_not_the_whole_run() {
    let folder = Folder::with_engine(&[]);
    folder.write("ctxcheck-scenarios/own.yaml", "steps: [turn: { times: 12 }]");
    folder
        .ctxcheck("run . --quick --rule commit --report json=report.json")
        .exits(0)
        .says("not the whole run");

    let report: Value = serde_json::from_str(&folder.read("report.json")).unwrap();
    let played = report["scenarios"].as_array().unwrap();
    let has = |name: &str| played.iter().any(|it| it["name"].as_str().unwrap().starts_with(name));
    assert_eq!(report["quick"], true);
    assert!(played.iter().all(|it| it["host"] == "2026.9"));
    assert!(has("own") && has("generated/") && !has("memory/long-chat"));
}

#[test]
fn a_finding_is_printed_while_later_scenarios_still_play() {
    let folder = Folder::with_plugin("forgetful");
    // The run cannot end by itself, since the second scenario waits for ever.
    let wait = "if (JSON.stringify(messages).includes('wait here')) await new Promise(() => {});";
    folder.edit("index.js", "return { messages };", &format!("{wait} return {{ messages }};"));
    folder.write("waits.yaml", "steps: [turn: { user: wait here }, turn: {}]");
    folder.write("patient.toml", "[limits]\ndeadline-seconds = 600\nscenario-seconds = 600\n");
    let arguments = "--config patient.toml --suite retry.yaml --suite waits.yaml --rule commit";
    let mut command = folder.command(&format!("run . --host 2026.9 {arguments}"));
    let mut run = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();

    let first = BufReader::new(run.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let is_playing = run.try_wait().unwrap().is_none();
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(first.starts_with(&format!("found {RETRY_RULE}")), "{first}");
    assert!(is_playing);
}

#[test]
fn a_baselined_finding_is_not_played_again() {
    let folder = Folder::with_plugin("forgetful");
    folder.ctxcheck("baseline . --host 2026.9 --suite retry.yaml").exits(0);

    let known = folder.run("--suite retry.yaml").exits(0).json();
    let new = folder.run("--suite retry.yaml --no-baseline").exits(1).json();
    assert_eq!(retry_finding(&known)["confirmed"], false);
    assert_eq!(retry_finding(&new)["confirmed"], true);
}

#[test]
fn a_lesser_finding_in_a_long_scenario_is_not_replayed_but_counts_and_can_be_baselined() {
    let rejects = "Promise.reject(new Error(words[calls++ % words.length]));";
    let words = "let calls = 0; const words = 'one two three four five six seven'.split(' ');";
    let folder = Folder::with_engine(&[("top", words), ("commit", rejects)]);
    folder.write("ctxcheck.toml", "[rules]\n'lifecycle/unhandled' = 'warning'");
    let arguments = "--scenario compaction/long-session --rule lifecycle";
    let report = folder.run(&format!("{arguments} --report json=report.json")).exits(1).json();

    let lesser = report["findings"].as_array().unwrap().iter().find(|it| it["replayed"] == false);
    let replay = lesser.unwrap()["replay"].as_str().unwrap();
    assert_eq!(lesser.unwrap()["fails"], true);
    folder.ctxcheck(replay.strip_prefix("ctxcheck ").unwrap()).exits(1);
    folder.ctxcheck("baseline --from report.json").exits(0);
    folder.run(arguments).exits(0);
}
