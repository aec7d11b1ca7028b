//! Which levels fail a command.

use crate::user::Folder;

const GIVEN: &str = ". --host 2026.9 --suite retry.yaml --rule commit";

/// An engine that commits a retried turn twice, which counts at this level.
fn with_finding(level: &str) -> Folder {
    let folder = Folder::with_plugin("forgetful");
    folder.write("ctxcheck.toml", format!("rules.'commit/retry-not-duplicate' = '{level}'"));
    folder
}

#[test]
fn a_warning_fails_a_run_a_replay_and_a_search_unless_only_errors_are_to() {
    let folder = Folder::with_engine(&[("assemble", "return { messages: params.messages };")]);
    folder.write("ctxcheck.toml", "rules.'budget/estimate-missing' = 'warning'");
    for command in ["run . --suite retry.yaml", "replay retry.yaml .", "fuzz . --cases 5 --seed 1"]
    {
        folder.ctxcheck(command).exits(1).says("warning[budget/estimate-missing]");
        folder.ctxcheck(&format!("{command} --fail-on error")).exits(0);
    }
}

#[test]
fn a_replay_fails_when_its_finding_shows_even_as_advice() {
    let folder = with_finding("advice");
    folder.ctxcheck(&format!("run {GIVEN}")).exits(0);
    let saved = folder.saved_retry();
    folder.ctxcheck(&format!("replay {saved}")).exits(1).says("fail: forgetful");

    folder.edit(&saved, "committed-again", "another-cause");
    folder.ctxcheck(&format!("replay {saved}")).exits(0);
}

#[test]
fn a_run_that_passes_calls_no_rule_failed() {
    for (level, more) in [("advice", ""), ("warning", "--fail-on error")] {
        let folder = with_finding(level);
        let reports = "--report markdown=report.md --report html=report.html";
        let ran = folder.ctxcheck(&format!("run {GIVEN} {more} {reports}")).exits(0);
        for text in [ran.out, folder.read("report.md"), folder.read("report.html")] {
            assert!(text.contains(", 1 tolerated"), "{text}");
            assert!(!text.contains(" failed,") && !text.contains(">failed<"), "{text}");
        }
    }
    with_finding("warning").ctxcheck(&format!("run {GIVEN}")).exits(1).says(", 1 failed");
}
