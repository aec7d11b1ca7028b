//! The script of the GitHub Action, with the variables that a runner sets.

use crate::user::{Folder, Ran, repository};

fn action(folder: &Folder, inputs: &[(&str, &str)]) -> Ran {
    let mut command = folder.program("node");
    command
        .arg(repository(".github/actions/ctxcheck/check.mjs"))
        .env("RUNNER_TEMP", folder.path(""))
        .env("GITHUB_OUTPUT", folder.path("outputs"))
        .env("GITHUB_STEP_SUMMARY", folder.path("summary"))
        .env("CTXCHECK_BINARY", env!("CARGO_BIN_EXE_ctxcheck"))
        .env("CTXCHECK_TARGET", ".")
        .env("CTXCHECK_ARGS", "--host 2026.9\n--suite 'retry.yaml'")
        .envs(inputs.iter().copied());
    Ran::of(&mut command)
}

fn annotations(ran: &Ran) -> Vec<&str> {
    ran.out.lines().filter(|line| line.trim_start().starts_with("::")).collect()
}

#[test]
fn a_finding_is_annotated_and_summed_up_and_fails_the_step() {
    let folder = Folder::with_plugin("forgetful");
    let ran = action(&folder, &[]).exits(1);
    let expected = "::error title=commit/retry-not-duplicate%3A a retried turn was committed twice,file=index.js,line=20::";
    assert!(annotations(&ran).iter().any(|line| line.starts_with(expected)), "{}", ran.out);
    assert!(folder.read("summary").starts_with("## ctxcheck fail"));
    let outputs = folder.read("outputs");
    let reports = outputs.strip_prefix("verdict=fail\nreports=").unwrap().trim_end();
    assert!(folder.read(&format!("{reports}/report.sarif")).contains("commit/retry-not-duplicate"));

    folder.ctxcheck("baseline . --host 2026.9 --suite retry.yaml").exits(0);
    let ran = action(&folder, &[]).exits(0);
    assert!(annotations(&ran).iter().all(|line| line.starts_with("::notice")), "{}", ran.out);
}

#[test]
fn a_warning_fails_the_step_unless_only_errors_are_to() {
    let folder = Folder::with_engine(&[("assemble", "return { messages: params.messages };")]);
    folder.write("ctxcheck.toml", "rules.'budget/estimate-missing' = 'warning'");
    action(&folder, &[]).exits(1);
    action(&folder, &[("CTXCHECK_FAIL_ON", "error")]).exits(0).says("::warning title=budget/");
}

#[test]
fn with_a_base_only_what_is_new_fails_the_step() {
    let folder = Folder::with_plugin("forgetful");
    folder.commit_all();
    let args = "--host 2026.9 --suite retry.yaml --upgrade-time 0";
    action(&folder, &[("CTXCHECK_BASE", "HEAD"), ("CTXCHECK_ARGS", args)]).exits(0);
    assert!(folder.read("summary").starts_with("## ctxcheck diff pass"));
}

#[test]
fn an_engine_makes_no_annotation_of_its_own() {
    let folder = Folder::with_plugin("unruly");
    let ran = action(&folder, &[]).exits(1);
    let ours = regex::Regex::new(r"^::(error|warning|notice) title=[a-z]+/[a-z-]+%3A ").unwrap();
    assert!(annotations(&ran).iter().any(|line| line.contains("planted")), "{}", ran.out);
    assert!(annotations(&ran).iter().all(|line| ours.is_match(line)), "{}", ran.out);
    assert!(!ran.out.contains(['\x1b', '\r', '\u{9b}', '\u{202e}']) && !ran.out.contains("##["));
}

#[test]
fn a_run_that_checks_nothing_fails_the_step() {
    let folder = Folder::with_plugin("forgetful");
    action(&folder, &[("CTXCHECK_SHARD", "2/2")])
        .exits(3)
        .says("::error title=ctxcheck::The run is incomplete");
    action(&folder, &[("CTXCHECK_BINARY", "./none")]).exits(2).says("::error title=ctxcheck::");
    action(&folder, &[("CTXCHECK_TARGET", "$(touch made)")]).exits(2).says("gave no report");
    assert!(!folder.path("made").exists());
}
