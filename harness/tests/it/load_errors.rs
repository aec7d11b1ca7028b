//! A load error is reported once, and does not hide the engine's other faults.

use serde_json::{Value, json};

use crate::hosts_in_a_run::{FIRST_TURN, finding, with_range};
use crate::user::Folder;

pub const BAD_COMMIT: (&str, &str) = ("commit", "return { status: 'ok' };");
const NO_ESTIMATE: (&str, &str) = ("assemble", "return { messages: params.messages };");

fn causes(report: &Value) -> Vec<String> {
    let findings =
        report["findings"].as_array().unwrap().iter().filter(|it| it["level"] != "advice");
    findings.map(|it| format!("{} {}", it["rule"], it["cause"]).replace('"', "")).collect()
}

#[test]
fn a_fault_of_the_manifest_or_the_package_is_played_past() {
    let manifest = "openclaw.plugin.json";
    let range = r#"{"type": "module", "openclaw": {"extensions": ["./index.js"], "compat": {"pluginApi": "latest"}}}"#;
    for (file, text, cause) in [
        (manifest, r#"{"id": "template", "kind": "context-engine"}"#, "manifest-invalid"),
        (manifest, "{", "manifest-invalid"),
        ("package.json", range, "host-range"),
        ("package.json", r#"{"type": "module", "dependencies": {"x": "1"}}"#, "dependency-missing"),
    ] {
        let folder = Folder::with_engine(&[BAD_COMMIT]);
        folder.write(file, text);
        let ran = folder.run(FIRST_TURN).exits(1).says("as if the load error were mended");
        let causes = causes(&ran.json());
        assert_eq!(causes[0], format!("activation/load-failed {cause}"));
        assert!(causes.len() == 2 && causes[1].starts_with("commit/bad-status"), "{causes:?}");
    }
}

#[test]
fn a_plugin_that_was_only_played_as_if_mended_never_passes() {
    let folder = Folder::with_engine(&[]);
    folder.write("openclaw.plugin.json", r#"{"id": "template", "kind": "context-engine"}"#);
    folder.run(&format!("{FIRST_TURN} --rule commit")).exits(3);
    folder.write("ctxcheck.toml", "rules.'activation/load-failed' = 'advice'");
    folder.run(FIRST_TURN).exits(3);
}

#[test]
fn a_missing_list_of_extensions_is_named_as_the_cause() {
    let folder = Folder::with_engine(&[BAD_COMMIT]);
    folder.write("out/main.js", folder.read("index.js"));
    folder.write("index.js", "export const helper = 1;");
    folder.write("package.json", r#"{"type": "module", "main": "out/main.js"}"#);
    let report = folder.run(FIRST_TURN).exits(1).says("./out/main.js").json();
    assert_eq!(finding(&report, "activation/load-failed")["cause"], "extensions-missing");
    finding(&report, "commit/bad-status");

    folder.write("out/main.js", "export const other = 1;");
    assert_eq!(causes(&folder.run(FIRST_TURN).json()), ["activation/load-failed register-missing"]);
}

#[test]
fn code_that_the_newest_host_cannot_load_is_played_on_the_newest_that_can() {
    let code = [("top", "import 'openclaw/plugin-sdk';"), NO_ESTIMATE];
    let run = |folder: Folder| folder.ctxcheck(&format!("run . --format json {FIRST_TURN}"));
    let report = run(Folder::with_engine(&code)).exits(1).says("played on 2026.7").json();
    assert_eq!(finding(&report, "activation/load-failed")["cause"], "sdk-import");
    assert_eq!(finding(&report, "budget/estimate-missing")["hosts"], json!(["2026.7"]));

    let outside_the_range = run(with_range(">=2026.8.1", &code)).exits(1).json();
    assert_eq!(causes(&outside_the_range), ["activation/load-failed sdk-import"]);
}
