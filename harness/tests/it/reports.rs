//! Every report of a run. `.ci/check-reports` also gives them to validators and a browser.

use regex::Regex;
use serde_json::Value;

use crate::user::{Folder, Ran, repository};

const RUN: &str = "run . --host 2026.9 --suite retry.yaml";
const ALL_REPORTS: &str = "--report json=out/r.json --report junit=out/r.xml \
    --report sarif=out/r.sarif --report html=out/r.html --report markdown=out/r.md";
const RETRY_RULE: &str = "commit/retry-not-duplicate";

fn with_all_reports(folder: &Folder, more: &str) -> Ran {
    folder.ctxcheck(&format!("{RUN} {ALL_REPORTS} {more}"))
}

fn json(folder: &Folder, file: &str) -> Value {
    serde_json::from_str(&folder.read(file)).unwrap()
}

fn assert_fits_its_schema(report: &Value) {
    let schema = std::fs::read_to_string(repository("schemas/report.json")).unwrap();
    jsonschema::validate(&serde_json::from_str(&schema).unwrap(), report).unwrap();
}

#[test]
fn one_run_writes_every_report_with_one_verdict() {
    let folder = Folder::with_plugin("forgetful");
    let ran = with_all_reports(&folder, "").exits(1).says("fail: forgetful");
    let report = json(&folder, "out/r.json");
    assert_fits_its_schema(&report);
    assert_eq!(
        (&report["verdict"], &report["rules"][RETRY_RULE]),
        (&"fail".into(), &"failed".into())
    );

    let findings = report["findings"].as_array().unwrap();
    for file in ["r.xml", "r.sarif", "r.html", "r.md"] {
        let text = folder.read(&format!("out/{file}")).replace("&#x2f;", "/");
        for rule in findings.iter().map(|finding| finding["rule"].as_str().unwrap()) {
            assert!(text.contains(rule) && ran.out.contains(rule), "{file} lacks {rule}");
        }
    }
    let failing = findings.iter().filter(|finding| finding["fails"] == true).count();
    assert_eq!(folder.read("out/r.xml").matches("<failure").count(), failing);
    assert!(folder.read("out/r.html").contains("<title>fail: forgetful"));

    let markdown = folder.read("out/r.md");
    for row in
        ["## ctxcheck fail", "| 2026.9 | has errors | 1 of 1 |", "| codex | met | met | met |"]
    {
        assert!(markdown.contains(row), "{markdown}");
    }
}

#[test]
fn sarif_points_at_the_return_from_the_top_of_the_repository() {
    let folder = Folder::empty();
    folder.copy("harness/tests/plugins/forgetful", "my plugins/엔진");
    folder.write(".git/HEAD", "");
    folder.write("retry.yaml", crate::user::RETRY);
    folder.ctxcheck("run 'my plugins/엔진' --suite retry.yaml --report sarif=r.sarif").exits(1);

    let sarif = json(&folder, "r.sarif");
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    let result = results.iter().find(|result| result["ruleId"] == RETRY_RULE).unwrap();
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20plugins/%EC%97%94%EC%A7%84/index.js");
    let line = place["region"]["startLine"].as_u64().unwrap() as usize;
    let source = folder.read("my plugins/엔진/index.js");
    assert!(source.lines().nth(line - 1).unwrap().contains("return { status"));

    let hash_of = |result: &Value| {
        result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap().to_owned()
    };
    folder.write(
        "my plugins/엔진/index.js",
        source.replace("return { status", "\nreturn ({}), { status"),
    );
    folder.ctxcheck("run 'my plugins/엔진' --suite retry.yaml --report sarif=r.sarif").exits(1);
    let edited = json(&folder, "r.sarif");
    let alike = edited["runs"][0]["results"].as_array().unwrap().iter();
    let alike: Vec<_> =
        alike.filter(|it| hash_of(it) == hash_of(result)).map(|it| &it["ruleId"]).collect();
    assert_eq!(alike, [RETRY_RULE], "an alert must outlast an edit of its line");
}

#[test]
fn a_run_in_which_nothing_ran_is_green_in_no_report() {
    let folder = Folder::with_plugin("forgetful");
    with_all_reports(&folder, "--shard 2/2").exits(3).says("incomplete: forgetful");
    assert_fits_its_schema(&json(&folder, "out/r.json"));
    assert_eq!(json(&folder, "out/r.json")["verdict"], "incomplete");
    assert_eq!(
        json(&folder, "out/r.sarif")["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
    assert!(folder.read("out/r.xml").contains("<error"));
    assert!(folder.read("out/r.md").contains("| 2026.9 | not checked |"));
    assert!(folder.read("out/r.html").contains("<title>incomplete"));
}

#[test]
fn an_engines_text_steers_no_terminal_and_no_runner() {
    let acts = Regex::new(r"(?m)[[\p{Cc}\p{Bidi_Control}]--[\t\n]]|^\s*::|##\[").unwrap();
    let folder = Folder::with_plugin("unruly");
    let ran = with_all_reports(&folder, "--show-output").exits(1);
    let reports =
        ["json", "xml", "sarif", "html", "md"].map(|it| folder.read(&format!("out/r.{it}")));
    for text in reports.iter().chain([&ran.out, &ran.err]) {
        assert!(text.contains("planted"), "{text}");
        assert_eq!(acts.find(text), None, "{text}");
    }
    assert_fits_its_schema(&json(&folder, "out/r.json"));
    assert!(!folder.read("out/r.html").contains("<script"));
    assert!(!folder.read("out/r.xml").contains("<script"));

    // With colours on, the only escapes are our own.
    let coloured = Ran::of(folder.command(RUN).env("CLICOLOR_FORCE", "1")).exits(1).says("\x1b[");
    let uncoloured = Regex::new(r"\x1b\[[0-9;]*m").unwrap().replace_all(&coloured.out, "");
    assert_eq!(acts.find(&uncoloured), None, "{uncoloured}");
}

#[test]
fn secrets_of_openclaw_json_reach_no_report_and_no_saved_file() {
    let folder = Folder::with_plugin("talkative");
    let long = format!("hunter2-{}", "long".repeat(200));
    folder.write(
        "openclaw.json",
        format!(
            r#"{{ gateway: {{ auth: {{ token: "hunter2-gateway" }} }}, plugins: {{
                slots: {{ contextEngine: "talkative" }},
                entries: {{ talkative: {{ config: {{
                    apiKey: "hunter2-plain", password: 'hunter2"quoted\\', token: "{long}",
                    url: "postgres://me:hunter2-login@localhost/db", colour: "heliotrope",
                }} }} }} }} }}"#
        ),
    );
    let given = ". --host 2026.9 --suite retry.yaml --config openclaw.json";
    let runs = [
        with_all_reports(&folder, "--config openclaw.json --show-output")
            .exits(1)
            .says("heliotrope"),
        folder.ctxcheck(&format!("baseline {given}")).exits(0),
        folder.ctxcheck(&format!("snapshots {given}")).exits(1),
    ];
    assert!(folder.read("ctxcheck-snapshots/2026.9/retry.snap.new").contains("heliotrope"));
    let files = folder.files().into_iter().filter(|file| file != "openclaw.json");
    let texts = files.map(|file| folder.read(&file)).chain(runs.map(|ran| ran.out + &ran.err));
    for text in texts {
        assert!(!text.contains("hunter2"), "{text}");
    }
    assert!(folder.files().iter().any(|file| file.starts_with(".ctxcheck/findings/")));
}

#[test]
fn a_badly_broken_engine_is_reported_in_two_screens_worst_first() {
    let folder = Folder::with_plugin("careless");
    let ran = folder
        .ctxcheck("run . --host 2026.9 --suite messages --suite commit --report json=r.json")
        .exits(1);
    assert!(json(&folder, "r.json")["findings"].as_array().unwrap().len() >= 8, "{}", ran.out);
    let rows: usize = ran.out.lines().map(|line| line.chars().count().div_ceil(120).max(1)).sum();
    assert!(rows <= 120, "{rows} rows:\n{}", ran.out);
    let rank =
        |line: &str| ["error[", "warning[", "advice["].iter().position(|it| line.starts_with(it));
    assert!(ran.out.lines().filter_map(rank).is_sorted(), "{}", ran.out);
}
