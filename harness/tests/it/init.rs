//! `ctxcheck init`

use crate::user::Folder;

const WORKFLOW: &str = ".github/workflows/ctxcheck.yml";

#[test]
fn an_empty_folder_gets_a_sound_engine_named_after_it() {
    let folder = Folder::empty();
    folder.write("My Engine/.git/HEAD", "");
    folder.ctxcheck("init 'My Engine'").exits(0).says("ctxcheck run 'My Engine'");
    let report = folder.ctxcheck("run 'My Engine' --suite commit --format json").exits(0).json();
    assert_eq!(
        (&report["plugin"], &report["findings"]),
        (&"my-engine".into(), &serde_json::json!([]))
    );
    assert_eq!(report["rules"]["commit/retry-not-duplicate"], "passed");
}

#[test]
fn a_plugin_gets_only_settings_that_change_nothing_and_a_workflow() {
    let folder = Folder::with_plugin("forgetful");
    let run = "run . --host 2026.9 --suite retry.yaml --format json";
    let before = folder.ctxcheck(run).json();
    let files = folder.files();
    folder.ctxcheck("init").exits(0);
    let added: Vec<_> = folder.files().into_iter().filter(|file| !files.contains(file)).collect();
    assert_eq!(added, [WORKFLOW, ".gitignore", "ctxcheck.toml"]);
    assert_eq!(folder.ctxcheck(run).json()["findings"], before["findings"]);
}

#[test]
fn nothing_is_overwritten_and_no_link_is_followed() {
    let folder = Folder::empty();
    folder.write(WORKFLOW, "mine");
    std::os::unix::fs::symlink("elsewhere", folder.path("ctxcheck.toml")).unwrap();
    folder.ctxcheck("init").exits(0).says("kept");
    assert_eq!(folder.read(WORKFLOW), "mine");
    assert!(!folder.path("elsewhere").exists());
}

#[test]
fn a_plugin_deep_in_a_repository_is_told_where_its_workflow_belongs() {
    let folder = Folder::empty();
    folder.write(".git/HEAD", "");
    folder.copy("harness/tests/plugins/forgetful", "packages/engine");
    folder.ctxcheck("init packages/engine").exits(0).says("top of the repository");
    assert!(
        folder
            .read(&format!("packages/engine/{WORKFLOW}"))
            .contains(r#"PLUGIN: "packages/engine""#)
    );
    assert!(!folder.path(WORKFLOW).exists());
}

#[test]
fn a_new_npm_project_keeps_its_fields_and_its_ignored_files() {
    let folder = Folder::empty();
    folder.write("package.json", "\u{feff}{ \"name\": \"mine\", \"type\": \"commonjs\" }");
    folder.write(".gitignore", "/node_modules\r\ndist");
    for _ in 0..2 {
        folder.ctxcheck("init").exits(0);
        assert_eq!(folder.read(".gitignore"), "/node_modules\r\ndist\r\n.ctxcheck/\r\n");
    }
    assert!(folder.read("package.json").contains(r#""name": "mine""#));
    let report = folder.run("--scenario remembers").exits(0).json();
    assert_eq!(
        (&report["entry"], &report["rules"]["expect/unmet"]),
        (&"index.ts".into(), &"passed".into())
    );
}

#[test]
fn a_package_with_a_build_script_has_its_base_built() {
    let folder = Folder::with_plugin("forgetful");
    folder.write("package.json", "\u{feff}{ \"scripts\": { \"build\": \"tsc\" } }");
    folder.ctxcheck("init").exits(0);
    assert!(folder.read("ctxcheck.toml").contains("[diff]\nbuild = \"npm run build\""));
}

#[test]
fn a_file_is_no_folder() {
    Folder::with_plugin("forgetful").ctxcheck("init index.js").exits(2).says("index.js");
}
