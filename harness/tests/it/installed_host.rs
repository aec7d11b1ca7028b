//! The OpenClaw that is installed beside a plugin judges its loading. A small stand-in plays its part.

use serde_json::json;

use crate::hosts_in_a_run::{FIRST_TURN, finding, with_range};
use crate::load_errors::BAD_COMMIT;
use crate::user::{Folder, Ran};

fn install(folder: Folder, version: &str, verdict: &str) -> Folder {
    folder.copy("harness/tests/plugins/openclaw", "node_modules/openclaw");
    folder.edit("node_modules/openclaw/package.json", "2026.9.6", version);
    folder.write("verdict", verdict);
    folder
}

fn beside(verdict: &str, code: &[(&str, &str)]) -> Folder {
    install(Folder::with_engine(code), "2026.9.6", verdict)
}

fn run(folder: &Folder) -> Ran {
    folder.ctxcheck(&format!("run . --format json {FIRST_TURN}"))
}

#[test]
fn its_refusal_is_a_finding_that_replays_and_hides_no_other() {
    for (verdict, said) in [("no luck", "refuses the plugin: no luck"), ("none", "gets no engine")]
    {
        let folder = beside(verdict, &[BAD_COMMIT]);
        let ran = run(&folder).exits(1).says(said);
        assert_eq!(ran.alarms(), ["activation/load-failed", "commit/bad-status"]);
        let report = ran.json();
        assert_eq!(
            report["loading"],
            json!([{"host": "2026.9", "version": "2026.9.6", "installed": true}])
        );
        let replay = finding(&report, "activation/load-failed")["replay"].as_str().unwrap();
        folder.ctxcheck(replay.strip_prefix("ctxcheck ").unwrap()).exits(1).says(said);
    }
}

#[test]
fn its_engine_overrules_the_models_refusal() {
    let hard_to_load = ("top", "require('node:os');");
    run(&beside("engine", &[hard_to_load])).exits(0);
    assert_eq!(run(&beside("engine", &[hard_to_load, BAD_COMMIT])).alarms(), ["commit/bad-status"]);
    let ran = run(&beside("engine", &[("top", "throw 1;")])).exits(3).says("--real-host");
    assert_eq!(ran.alarms(), [""; 0]);
}

#[test]
fn an_older_version_can_refuse_a_plugin_but_not_vouch_for_it() {
    let hard_to_load = Folder::with_engine(&[("top", "require('node:os');")]);
    install(hard_to_load, "2026.9.4", "engine").run(FIRST_TURN).exits(1).says("import-threw");
    let report = run(&install(Folder::with_engine(&[]), "2026.7.1", "no luck")).exits(1).json();
    assert_eq!(finding(&report, "activation/load-failed")["hosts"], json!(["2026.7"]));
}

#[test]
fn the_model_judges_where_it_cannot_be_asked() {
    let exits = beside("exit", &[]).ctxcheck(&format!("run . {FIRST_TURN}"));
    exits.exits(0).says("exited with code 1").says("loading: judged by the model of 2026.9.6");
    let too_old = install(with_range(">=2099.1.1", &[]), "2026.9.6", "no luck");
    run(&too_old).exits(0).says("the plugin's range does not admit it");
}

#[test]
fn an_answer_is_kept_until_the_plugin_changes_and_a_kept_refusal_is_asked_again() {
    let folder = beside("engine", &[]);
    run(&folder).exits(0);
    folder.write("verdict", "no luck");
    assert_eq!(run(&folder).exits(0).json()["loading"][0]["installed"], true);
    folder.insert("top", "// An edit");
    run(&folder).exits(1);
    folder.write("verdict", "engine");
    run(&folder).exits(0);
}

#[test]
fn a_release_that_we_have_never_seen_gives_its_own_names() {
    let uses =
        |code| install(with_range(">=2099.1.1", &[("register", code)]), "2099.2.3", "engine");
    run(&uses("api.registerNovel({});")).exits(0).says("2099.2.3 is newer than every profile");
    let lacking = uses("api.registerTool({});");
    lacking.write("verdict", "no such function");
    run(&lacking).exits(1).says("OpenClaw 2099.2.3 has no api.registerTool");
}
