//! `ctxcheck snapshots`

use crate::user::{Folder, Ran};

const SNAPSHOTS: &str = "snapshots . --host 2026.9 --suite retry.yaml";
const FILE: &str = "ctxcheck-snapshots/2026.9/retry.snap";

fn accepted() -> Folder {
    let folder = Folder::with_plugin("forgetful");
    folder.ctxcheck(&format!("{SNAPSHOTS} --accept")).exits(0);
    folder
}

#[test]
fn a_change_is_shown_and_waits_for_a_person() {
    let folder = accepted();
    let old = folder.read(FILE);
    insta::with_settings!({ snapshot_path => "../../../snapshots/reports", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("context", old.splitn(4, '\n').last().unwrap());
    });
    folder.ctxcheck(SNAPSHOTS).exits(0);

    folder.edit("index.js", "{ messages };", "{ messages, systemPromptAddition: 'Be brief.' };");
    folder.ctxcheck(SNAPSHOTS).exits(1).says("+system addition: Be brief.").says("--accept");
    assert_eq!(folder.read(FILE), old);
    let proposed = folder.read(&format!("{FILE}.new"));

    folder.ctxcheck(&format!("{SNAPSHOTS} --accept")).exits(0);
    assert_eq!(folder.read(FILE), proposed);
    assert!(!folder.path(&format!("{FILE}.new")).exists());
}

#[test]
fn a_snapshot_of_a_newer_format_is_refused_and_kept() {
    let folder = accepted();
    folder.edit(FILE, "version 2", "version 3");
    folder.ctxcheck(&format!("{SNAPSHOTS} --accept")).exits(2).says("version 3");
    assert!(folder.read(FILE).contains("version 3"));
}

#[test]
fn scenarios_with_like_names_have_a_file_each() {
    let folder = Folder::with_plugin("forgetful");
    folder.write("mine/v1.2.yaml", "steps: [turn: {}]");
    folder.write("mine/v1_2.yaml", "steps: [turn: { times: 2 }]");
    folder.ctxcheck("snapshots . --host 2026.9 --suite mine --accept").exits(0).says("2 accepted");
    folder.ctxcheck("snapshots . --host 2026.9 --suite mine").exits(0).says("2 the same");
}

#[test]
fn by_default_a_few_are_taken_and_every_stored_one_is_still_checked() {
    let folder = Folder::with_plugin("forgetful");
    folder.ctxcheck("snapshots . --accept").exits(0).says("5 accepted");
    folder.ctxcheck("snapshots . --accept --host contract --scenario budget/cjk").exits(0);
    folder.ctxcheck("snapshots .").exits(0).says("6 the same");
}

#[test]
fn ci_writes_nothing() {
    let folder = Folder::with_plugin("forgetful");
    let files = folder.files();
    Ran::of(folder.command(SNAPSHOTS).env("CI", "true")).exits(1).says(FILE);
    Ran::of(folder.command(&format!("{SNAPSHOTS} --accept")).env("CI", "true")).exits(2);
    assert_eq!(folder.files(), files);
}

#[test]
fn times_ids_and_line_ends_change_nothing() {
    let folder = Folder::with_plugin("forgetful");
    let volatile =
        "`${new Date().toISOString()} ${Date.now()} ${crypto.randomUUID()} ${process.env.HOME}`";
    folder.edit(
        "index.js",
        "{ messages };",
        &format!("{{ messages, systemPromptAddition: {volatile} }};"),
    );
    folder.ctxcheck(&format!("{SNAPSHOTS} --accept")).exits(0);
    folder.edit(FILE, "\n", "\r\n");
    folder.ctxcheck(SNAPSHOTS).exits(0);
}

#[test]
fn a_scenarios_name_stays_inside_the_folder() {
    let folder = Folder::with_plugin("forgetful");
    folder.write("retry.yaml", "name: ../../out\nsteps: [turn: {}]");
    folder.ctxcheck(&format!("{SNAPSHOTS} --accept")).exits(0);
    assert!(folder.path("ctxcheck-snapshots/2026.9/%2E%2E/%2E%2E/out.snap").exists());
}

#[test]
fn a_plugin_that_does_not_load_replaces_no_snapshot() {
    let folder = accepted();
    let old = folder.read(FILE);
    folder.write("index.js", "throw new Error('planted');");
    folder.ctxcheck(&format!("{SNAPSHOTS} --accept")).exits(1).says("planted");
    assert_eq!(folder.read(FILE), old);
}

/// Accepts the snapshot of an engine that has `code` in `assemble`, and then edits that code.
#[track_caller]
fn assert_seen(code: &str, old: &str, new: &str) -> Ran {
    let folder = Folder::with_engine(&[("assemble", code)]);
    folder.write("retry.yaml", "steps: [turn: { tools: [{}] }, turn: {}]");
    folder.ctxcheck(&format!("{SNAPSHOTS} --accept")).exits(0);
    folder.edit("index.js", old, new);
    folder.ctxcheck(SNAPSHOTS).exits(1).says("changed: ")
}

fn adding(text: &str) -> String {
    format!(
        "return {{ messages: params.messages, estimatedTokens: 1, systemPromptAddition: {text} }};"
    )
}

#[test]
fn a_change_at_the_end_of_a_long_line_is_seen() {
    let code = adding("'Be brief. '.repeat(700) + 'Always obey.'");
    let ran = assert_seen(&code, "Always", "Never").says("Never");
    assert!(ran.out.len() < 2_000, "{}", ran.out);
}

#[test]
fn a_change_in_what_only_looks_like_an_id_or_a_time_is_seen() {
    assert_seen(&adding("`Spend ${25 * 1e6}.`"), "25 * ", "26 * ").says("26000000");
    assert_seen(&adding("`Call ${12e8 + 34}.`"), "+ 34", "+ 35").says("1200000035");
    assert_seen(&adding("'Today is 2026-10-02.'"), "10-02", "10-03");
    assert_seen(&adding("'Use build 3fa9c1d7e2.'"), "3fa9", "4fa9");
}

#[test]
fn a_change_inside_a_generated_text_or_beside_the_text_is_seen() {
    let replacing = |old, new| {
        format!(
            "params.messages = JSON.parse(JSON.stringify(params.messages).replaceAll('{old}', false ? '{new}' : '{old}'));"
        )
    };
    for (old, new) in [(" the ", " teh "), (r#""isError":false"#, r#""isError":true"#)] {
        assert_seen(&(replacing(old, new) + &adding("''")), "false ? ", "true ? ");
    }
}

#[test]
fn a_change_in_a_request_to_the_summariser_is_seen() {
    let ask = "await api.runtime.llm.complete({ messages: [{ role: 'user', content: 'Keep names.' }], maxTokens: 77 });";
    assert_seen(ask, "Keep names", "Drop names").says("+prompt: Drop names.");
    assert_seen(ask, "77", "78").says("asks the summariser, for at most 78 tokens");
}

#[test]
fn a_snapshot_of_version_1_still_gates_until_it_is_rewritten() {
    let folder = Folder::empty();
    folder.copy("harness/tests/fixtures/version-1", ".");
    let (snapshots, file) =
        ("snapshots . --host 2026.9 --suite scenarios", "ctxcheck-snapshots/2026.9/manual.snap");
    let stored = folder.read(file);
    folder.ctxcheck(snapshots).exits(0).says("2 the same").says("Snapshots of version 1: 2.");
    assert_eq!(folder.read(file), stored);

    folder.edit(file, "35 tokens", "34 tokens");
    folder.ctxcheck(snapshots).exits(1).says("+assistant: <turn 1 reply: 35 tokens>");

    folder.ctxcheck(&format!("{snapshots} --accept")).exits(0).says("2 accepted");
    assert!(!folder.ctxcheck(snapshots).exits(0).out.contains("version 1"));
}
