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
    folder.edit(FILE, "version 1", "version 2");
    folder.ctxcheck(&format!("{SNAPSHOTS} --accept")).exits(2).says("version 2");
    assert!(folder.read(FILE).contains("version 2"));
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
