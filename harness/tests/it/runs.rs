//! How a run schedules, confirms and saves, seen from the command line.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::user::{Folder, Ran};

const TURNS: &str = "steps:\n  - turn: { times: 2 }\n";

/// The forgetful engine with an estimate, and more code at the top of `assemble`.
fn assembling(code: &str) -> Folder {
    let folder = Folder::with_plugin("forgetful");
    folder.edit(
        "index.js",
        "return { messages };",
        &format!("{code}\nreturn {{ messages, estimatedTokens: 0 }};"),
    );
    folder.edit(
        "index.js",
        "async assemble({ messages })",
        "async assemble({ messages, sessionId, tokenBudget })",
    );
    folder.write("turns.yaml", TURNS);
    folder
}

fn run(folder: &Folder, more: &str) -> Ran {
    folder.ctxcheck(&format!("run . --host 2026.9 --format json {more}"))
}

fn findings(report: &Value) -> &[Value] {
    report["findings"].as_array().unwrap()
}

fn breaches(report: &Value) -> BTreeSet<String> {
    findings(report)
        .iter()
        .map(|finding| format!("{} {}", finding["rule"], finding["cause"]))
        .collect()
}

fn replay(folder: &Folder, finding: &Value) -> Ran {
    folder.ctxcheck(finding["replay"].as_str().unwrap().strip_prefix("ctxcheck ").unwrap())
}

#[test]
fn jobs_and_shards_change_no_finding() {
    let folder = Folder::with_plugin("forgetful");
    let found = |more: &str| {
        run(&folder, &format!("--suite activation --suite retry.yaml --suite cache {more}")).json()
    };
    let whole = found("--jobs 1");
    assert_eq!(findings(&whole).len(), 2);
    assert_eq!(found("--jobs 3")["findings"], whole["findings"]);
    let shards = ["--shard 1/2", "--shard 2/2"].map(|shard| breaches(&found(shard)));
    assert_ne!(shards[0], shards[1]);
    assert_eq!(&shards[0] | &shards[1], breaches(&whole));
}

#[test]
fn a_finding_on_two_hosts_is_reported_once_with_its_logs_and_replays_until_it_is_mended() {
    let folder = assembling("");
    let report = folder.ctxcheck("run . --suite retry.yaml --format json").exits(1).json();
    let [finding] = findings(&report) else { panic!("{report}") };
    assert_eq!(finding["hosts"], serde_json::json!(["2026.9", "contract"]));
    assert!(finding["logs"].to_string().contains("storing 2 messages"), "{finding}");
    replay(&folder, finding).exits(1).says("commit/retry-not-duplicate");

    folder.edit(
        "index.js",
        "commitTurn({ messages })",
        "commitTurn({ messages, advancementKey: key })",
    );
    let mended = "if ((globalThis.keys ??= new Set()).has(key)) return { status: 'duplicate' };\nkeys.add(key);\nlogger.info";
    folder.edit("index.js", "logger.info", mended);
    replay(&folder, finding).exits(0);
}

#[test]
fn a_fault_that_needs_earlier_scenarios_is_saved_with_them() {
    let folder = assembling(
        "if ((globalThis.seen ??= new Set()).add(sessionId).size > 1) throw new Error('one session only');",
    );
    folder.write("more.yaml", TURNS);
    let report = run(&folder, "--suite turns.yaml --suite more.yaml").exits(1).json();
    assert_eq!(findings(&report)[0]["scenario"], "more");
    replay(&folder, &findings(&report)[0]).exits(1).says("one session only");
    run(&folder, "--suite .ctxcheck/findings").exits(1).says("one session only");
}

#[test]
fn a_fault_that_does_not_repeat_is_shown_and_fails_nothing() {
    let folder = assembling("");
    let mark = format!("{:?}", folder.path("mark"));
    let once = format!(
        "if (!fs.existsSync({mark})) {{ fs.writeFileSync({mark}, ''); throw new Error('once'); }}"
    );
    folder.edit("index.js", "return { messages,", &format!("{once}\nreturn {{ messages,"));
    folder.edit("index.js", "import {", "import fs from 'node:fs';\nimport {");
    let report = run(&folder, "--suite turns.yaml").exits(0).json();
    let thrown = findings(&report).iter().find(|finding| finding["rule"] == "lifecycle/throws");
    assert_eq!(thrown.unwrap()["confirmed"], false);
}

#[test]
fn a_load_that_fails_only_once_is_no_pass() {
    let folder = assembling("");
    let mark = format!("{:?}", folder.path("mark"));
    let once =
        format!("if (!fs.existsSync({mark})) {{ fs.writeFileSync({mark}, ''); process.exit(); }}");
    folder.edit("index.js", "import {", &format!("import fs from 'node:fs';\n{once}\nimport {{"));
    run(&folder, "--suite turns.yaml").exits(3);
}

#[test]
fn an_exit_late_in_a_scenario_is_not_taken_for_another_hang() {
    let folder = assembling(
        "if (tokenBudget > 1e5) await new Promise(() => {});
        await new Promise((done) => setTimeout(done, 400));
        if (messages.length >= 8) process.exit(9);",
    );
    folder.write("ctxcheck.toml", "[limits]\ndeadline-seconds = 2\n");
    folder.write("hang.yaml", "window: 200000\nsteps: [turn: {}]");
    folder.write("turns.yaml", "steps: [turn: { times: 5 }]");
    run(&folder, "--suite hang.yaml --suite turns.yaml").exits(1).says("exited with code 9");
}

#[test]
fn after_a_hang_the_scenarios_that_would_repeat_it_are_not_exercised() {
    let folder = assembling("await new Promise(() => {});");
    folder.write("ctxcheck.toml", "[limits]\ndeadline-seconds = 2\n");
    let report = run(&folder, "--jobs 1").exits(1).json();
    assert_eq!(Vec::from_iter(breaches(&report)), [r#""lifecycle/stall" "assemble""#]);
    let scenarios = report["scenarios"].as_array().unwrap();
    let played = scenarios.iter().filter(|scenario| scenario["outcome"] != "not-exercised");
    assert!(scenarios.len() > 50 && played.count() <= 3, "{report}");
}

#[test]
fn a_scenario_that_overruns_is_cut_short_and_judged_and_is_never_a_pass() {
    let folder = assembling("await new Promise((done) => setTimeout(done, 100));");
    folder.write("ctxcheck.toml", "[limits]\nscenario-seconds = 0.5\n");
    folder.write("turns.yaml", "steps:\n  - turn: { times: 5000 }\n");
    run(&folder, "--suite turns.yaml").exits(3).says("limits.scenario-seconds");

    folder.edit("index.js", "{ messages, estimatedTokens: 0 }", "{ messages }");
    let report = run(&folder, "--suite turns.yaml").json();
    assert_eq!(findings(&report)[0]["rule"], "budget/estimate-missing");
    assert_eq!(report["scenarios"][0]["outcome"], "incomplete");
}

#[test]
fn damage_is_told_from_a_throw_that_needs_no_malformed_call() {
    let damage =
        "steps:\n  - call: { method: assemble, set: { /tokenBudget: lots } }\n  - turn: {}\n";
    for (code, rule) in [
        ("globalThis.first ??= tokenBudget; first.toFixed();", "params/damaged"),
        ("throw new Error('always');", "lifecycle/throws"),
    ] {
        let folder = assembling(code);
        folder.write("damage.yaml", damage);
        let report = run(&folder, "--suite damage.yaml").exits(1).json();
        assert_eq!(
            findings(&report).iter().map(|finding| &finding["rule"]).collect::<Vec<_>>(),
            [rule]
        );
    }
}

#[test]
fn an_engine_that_passes_through_for_want_of_its_backend_is_not_exercised() {
    let folder = assembling(
        "globalThis.tried ??= await fetch('http://memory.invalid:7411/').catch(() => true);",
    );
    folder.write("more.yaml", TURNS);
    let ran = run(&folder, "--suite turns.yaml --suite more.yaml").exits(0);
    assert_eq!(ran.json()["rules"]["history/recent-loss"], "not-exercised");
    ran.says("network.allow").says("[services]");
}

#[test]
fn a_slot_that_names_another_id_and_a_disabled_entry_are_findings() {
    let folder = assembling("");
    for (plugins, cause) in [
        ("slots: { contextEngine: 'forgetfull' }", "wrong-id"),
        (
            "slots: { contextEngine: 'forgetful' }, entries: { forgetful: { enabled: false } }",
            "disabled",
        ),
    ] {
        let file = format!("// typed by hand\n{{ plugins: {{ {plugins}, }} }}");
        folder.write("openclaw.json", &file);
        let report = run(&folder, "--suite turns.yaml --config openclaw.json").exits(1).json();
        assert_eq!(Vec::from_iter(breaches(&report)), [format!("\"activation/slot\" \"{cause}\"")]);
        assert_eq!(folder.read("openclaw.json"), file);
    }
}

#[test]
fn one_rule_on_a_plugin_that_does_not_load_is_no_pass() {
    let folder = assembling("this is no JavaScript");
    run(&folder, "--suite turns.yaml --rule budget").exits(3);
}

#[test]
fn each_mistake_on_the_command_line_says_what_to_do() {
    let folder = assembling("");
    folder.write("broken.yaml", "steps:\n  - turn: {}\n  - turn: { usr: small }\n");
    folder.ctxcheck("run").exits(2).says("ctxcheck run .");
    folder.ctxcheck("run . --suite broken.yaml").exits(2).says("broken.yaml:3").says("usr");
    folder.ctxcheck("run . --suite comit").exits(2).says("commit, compaction");
    folder.ctxcheck("run . --scenario budget/cjkk").exits(2).says("`budget/cjk`?");
    folder.ctxcheck("run . --rule budget/overbudget").exits(2).says("`budget/over-budget`?");
    folder.ctxcheck("run . --shard 3/2").exits(2).says("I/N");
    Ran::of(folder.command("run .").env("PATH", "")).exits(2).says("node");
}

#[test]
fn an_alias_bomb_and_an_endless_scenario_are_refused() {
    let folder = assembling("");
    let layers = (1..30)
        .map(|level| format!("        /a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    let opening = "steps:\n  - call:\n      method: assemble\n      set:\n        /a0: &a0 [x]\n";
    folder.write("bomb.yaml", format!("{opening}{}", layers.collect::<String>()));
    folder.ctxcheck("run . --suite bomb.yaml").exits(2).says("bomb.yaml");
    folder.write("deep.yaml", format!("{opening}        /b: {}", "[".repeat(100_000)));
    folder.ctxcheck("run . --suite deep.yaml").exits(2).says("deep.yaml");
    folder.write("endless.yaml", "steps:\n  - turn: { times: 4000000000 }\n");
    folder.ctxcheck("run . --suite endless.yaml").exits(2).says("limited to");
}
