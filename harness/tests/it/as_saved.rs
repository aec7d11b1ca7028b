//! Scenarios, configuration, manifests and baselines, as editors and other systems save them.

use serde_json::{Value, json};

use crate::user::{Folder, RETRY};

const OPENCLAW: &str = "{\n  // Mine.\n  plugins: { slots: { contextEngine: 'forgetful' } },\n}\n";
const CONFIG: &str = "version = 1\n[rules]\n'budget/estimate-missing' = 'advice'\n";
const BASELINE: &str = "version = 1\n[[finding]]\nrule = 'commit/retry-not-duplicate'\n\
    cause = 'committed-again'\nscenario = 'retry'\nhost = '2026.9'\n";
const FILES: [&str; 6] = [
    "retry.yaml",
    "ctxcheck.toml",
    "ctxcheck-baseline.toml",
    "openclaw.json",
    "openclaw.plugin.json",
    "package.json",
];

fn plugin_in(name: &str) -> Folder {
    let folder = Folder::empty();
    folder.copy("harness/tests/plugins/forgetful", name);
    for (file, text) in FILES.iter().zip([RETRY, CONFIG, BASELINE, OPENCLAW]) {
        folder.write(&format!("{name}/{file}"), text);
    }
    folder
}

fn arguments(name: &str) -> String {
    format!(
        "run '{name}' --host 2026.9 --suite '{name}/retry.yaml' --config '{name}/openclaw.json'"
    )
}

/// All of a report that does not tell where the files are or how long the run took.
fn result(folder: &Folder, name: &str) -> Value {
    let report = folder.ctxcheck(&format!("{} --format json", arguments(name))).exits(0).json();
    let findings = report["findings"].as_array().unwrap().iter();
    let findings =
        findings.map(|it| json!([it["rule"], it["level"], it["message"], it["baselined"]]));
    json!([report["plugin"], report["rules"], findings.collect::<Vec<_>>()])
}

#[test]
fn line_ends_a_byte_order_mark_and_blank_lines_change_nothing() {
    let clean = result(&plugin_in("plugin"), "plugin");
    assert_eq!((&clean[2][0][1], &clean[2][1][3]), (&json!("advice"), &json!(true)), "{clean}");
    let ways: [fn(&str) -> String; 4] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| format!("\n\n{}", text.replace('\n', "  \n\n")),
        |text| text.trim_end().into(),
    ];
    for saved in ways {
        let folder = plugin_in("plugin");
        for file in FILES.map(|file| format!("plugin/{file}")) {
            folder.write(&file, saved(&folder.read(&file)));
        }
        // OpenClaw itself refuses such a package.json.
        if folder.read("plugin/package.json").starts_with('\u{feff}') {
            folder.ctxcheck(&arguments("plugin")).exits(1).says("starts with a byte-order mark");
            folder.edit("plugin/package.json", "\u{feff}", "");
        }
        assert_eq!(result(&folder, "plugin"), clean, "{:?}", saved("a\n"));
    }
}

#[test]
fn spaces_and_hangul_in_paths_change_nothing_and_the_replay_command_works() {
    let name = "내 엔진 (copy) #2 100%";
    let folder = plugin_in(name);
    assert_eq!(result(&folder, name), result(&plugin_in("plugin"), "plugin"));
    let report =
        folder.ctxcheck(&format!("{} --format json --no-baseline", arguments(name))).json();
    let replay = report["findings"][0]["replay"].as_str().unwrap();
    folder.ctxcheck(replay.strip_prefix("ctxcheck ").unwrap()).exits(1).says("committed twice");
}

#[test]
fn utf_16_is_refused_by_name() {
    for file in FILES {
        let (folder, path) = (plugin_in("plugin"), format!("plugin/{file}"));
        let text = format!("\u{feff}{}", folder.read(&path));
        folder.write(&path, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        assert_ne!(folder.ctxcheck(&arguments("plugin")).says(file).says("UTF-8").code, Some(0));
    }
}
