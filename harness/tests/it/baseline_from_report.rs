//! `ctxcheck baseline --from`.

use crate::user::Folder;

const GIVEN: &str = "plugin --suite retry.yaml --scenario retry";
const FILE: &str = "plugin/ctxcheck-baseline.toml";
const FROM: &str = "baseline --from report.json";

fn reported() -> Folder {
    let folder = Folder::empty();
    folder.copy("harness/tests/plugins/forgetful", "plugin");
    folder.write("retry.yaml", crate::user::RETRY);
    folder.ctxcheck(&format!("run {GIVEN} --report json=report.json")).exits(1);
    folder
}

#[test]
fn a_report_gives_the_file_that_a_run_gives_and_nothing_is_played() {
    let folder = reported();
    folder.ctxcheck(&format!("baseline {GIVEN} --baseline played.toml")).exits(0);
    folder.write("plugin/index.js", "throw new Error('this is never loaded');");
    folder.write(
        "report.json",
        format!("\u{feff}{}", folder.read("report.json").replace('\n', "\r\n")),
    );
    folder.ctxcheck(FROM).exits(0).says("+ commit/retry-not-duplicate");
    assert_eq!(folder.read(FILE), folder.read("played.toml"));
}

#[test]
fn a_later_report_removes_what_was_mended_and_keeps_what_it_did_not_play() {
    for more in ["", "--no-baseline"] {
        let folder = reported();
        folder.ctxcheck(FROM).exits(0);
        folder.edit("plugin/index.js", "{ messages };", "{ messages, estimatedTokens: 9999 };");
        folder.ctxcheck(&format!("run {GIVEN} --rule budget --report json=report.json {more}"));
        folder.ctxcheck(FROM).exits(0).says("- budget/estimate-missing").says("entries: 1");
        folder.ctxcheck(&format!("run {GIVEN}")).exits(0).says("1 baselined");
    }
}

#[test]
fn a_report_that_is_no_whole_run_of_this_plugin_changes_nothing() {
    let folder = reported();
    let whole = folder.read("report.json");
    for (text, words) in [
        (whole[..whole.len() / 2].to_owned(), "--report json=FILE"),
        (whole.replace("\"schema\": 1", "\"schema\": 2"), "schema 2"),
        (whole.replace("\"interrupted\": false", "\"interrupted\": true"), "interrupted"),
        (whole.replace("\"campaign\": null", "\"campaign\": {}"), "from a search"),
        (whole.replace("\"plugin\": \"forgetful\"", "\"plugin\": \"other\""), "about `other`"),
        (whole.replace("\"target\": \"plugin\"", "\"target\": \"moved\""), "name the plugin"),
    ] {
        folder.write("report.json", text);
        folder.ctxcheck(FROM).exits(2).says(words);
        assert!(!folder.path(FILE).exists());
    }
    folder.ctxcheck(&format!("{FROM} --host 2026.9")).exits(2).says("cannot be used with");
    folder.ctxcheck(&format!("{FROM} plugin")).exits(0);
}

#[test]
fn what_no_baseline_excuses_keeps_its_exit_code() {
    for (marker, code, exit) in [
        ("top", "throw new Error('planted');", 1),
        ("assemble", "(await import('node:child_process')).spawnSync('no-such-tool');", 3),
    ] {
        let folder = Folder::with_engine(&[(marker, code)]);
        folder.run("--suite retry.yaml --report json=report.json").exits(exit);
        folder.ctxcheck(FROM).exits(exit);
    }
}
