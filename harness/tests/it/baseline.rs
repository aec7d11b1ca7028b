//! Adopting ctxcheck on an engine that has faults.

use crate::user::Folder;

const GIVEN: &str = ". --host 2026.9 --suite retry.yaml";
const FILE: &str = "ctxcheck-baseline.toml";
const NO_ESTIMATE: &str = "return { messages };";

fn baselined() -> Folder {
    let folder = Folder::with_plugin("forgetful");
    folder.write("quiet.yaml", "steps: [turn: {}]");
    folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0).says("commit/retry-not-duplicate");
    folder
}

#[test]
fn known_findings_pass_and_stay_in_sight_and_a_new_one_fails() {
    let folder = baselined();
    folder.ctxcheck(&format!("run {GIVEN} --fail-on warning")).exits(0).says("(baselined)");
    folder.ctxcheck(&format!("run {GIVEN} --no-baseline")).exits(1);
    folder.ctxcheck(&format!("replay {}", folder.saved_retry())).exits(1);

    folder.edit("index.js", NO_ESTIMATE, "throw new Error('planted');");
    folder.ctxcheck(&format!("run {GIVEN}")).exits(1).says("planted");
}

#[test]
fn an_entry_excuses_only_its_own_cause() {
    let folder = baselined();
    folder.edit(FILE, "committed-again", "another-cause");
    let report = folder.ctxcheck(&format!("run {GIVEN} --format json")).exits(1).json();
    assert_eq!(report["findings"][0]["rule"], "commit/retry-not-duplicate");
}

#[test]
fn a_stale_entry_fails_only_where_its_scenario_ran_and_passed() {
    let folder = baselined();
    folder.edit("index.js", NO_ESTIMATE, "return { messages, estimatedTokens: 9999 };");
    folder.ctxcheck("run . --host 2026.9 --suite quiet.yaml").exits(0);
    folder.ctxcheck(&format!("run {GIVEN}")).exits(1).says("stale: the baseline excuses budget/");

    folder.ctxcheck(&format!("baseline {GIVEN}")).exits(0).says("- budget/estimate-missing");
    folder.ctxcheck(&format!("run {GIVEN}")).exits(0);
}

#[test]
fn neither_a_second_nor_a_partial_run_changes_the_file() {
    let folder = baselined();
    let commented = format!("# We mean to fix these.\n{}", folder.read(FILE));
    folder.write(FILE, &commented);
    for given in
        [GIVEN, ". --host 2026.9 --suite quiet.yaml", ". --host contract --suite retry.yaml"]
    {
        folder.ctxcheck(&format!("baseline {given}")).exits(0).says("unchanged");
        assert_eq!(folder.read(FILE), commented);
    }
    folder.ctxcheck(&format!("baseline {GIVEN} --shard 2/2")).exits(3);
    assert_eq!(folder.read(FILE), commented);
}

#[test]
fn a_plugin_that_does_not_load_is_never_excused() {
    let folder = Folder::with_plugin("forgetful");
    folder.write("index.js", "throw new Error('planted');");
    folder
        .ctxcheck(&format!("baseline {GIVEN}"))
        .exits(1)
        .says("planted")
        .says("No baseline excuses");
    folder.ctxcheck(&format!("run {GIVEN}")).exits(1);
}

#[test]
fn a_baseline_that_cannot_be_read_stops_the_run_and_is_not_replaced() {
    let folder = Folder::with_plugin("forgetful");
    folder.ctxcheck(&format!("run {GIVEN} --baseline none.toml")).exits(2).says("none.toml");
    let misspelt = "version = 1\n[[finding]]\nrule = 'commit/retry-not-duplicat'\n\
        cause = 'a'\nscenario = 'b'\nhost = '2026.9'";
    for (text, words) in [
        ("version = 3", "version 3"),
        ("<<<<<<< HEAD", "line 1"),
        ("version = 1\n[[findings]]", "did you mean `finding`?"),
    ] {
        folder.write(FILE, text);
        for command in ["run", "baseline"] {
            folder.ctxcheck(&format!("{command} {GIVEN}")).exits(2).says(words);
        }
        assert_eq!(folder.read(FILE), text);
    }
    folder.write(FILE, misspelt);
    folder
        .ctxcheck(&format!("run {GIVEN}"))
        .exits(1)
        .says("did you mean `commit/retry-not-duplicate`?");
}

#[test]
fn the_configuration_changes_a_rules_level() {
    let folder = Folder::with_plugin("forgetful");
    let levels =
        "[rules]\n'commit/retry-not-duplicate' = 'warning'\n'budget/estimate-missing' = 'off'";
    folder.write("ctxcheck.toml", levels);
    let ran = folder.ctxcheck(&format!("run {GIVEN}")).exits(0).says("warning[commit/retry-not");
    assert!(!ran.out.contains("[budget/estimate-missing]"), "{}", ran.out);
    folder.ctxcheck(&format!("run {GIVEN} --fail-on warning")).exits(1);

    folder.edit("ctxcheck.toml", "estimate-missing", "estimate-mising");
    folder
        .ctxcheck(&format!("run {GIVEN}"))
        .exits(2)
        .says("did you mean `budget/estimate-missing`?");
}
