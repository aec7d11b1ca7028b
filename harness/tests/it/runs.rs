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
        folder.run(&format!("--suite activation --suite retry.yaml --suite cache {more}")).json()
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
    let report = folder.run("--suite turns.yaml --suite more.yaml").exits(1).json();
    assert_eq!(findings(&report)[0]["scenario"], "more");
    replay(&folder, &findings(&report)[0]).exits(1).says("one session only");
    folder.run("--suite .ctxcheck/findings").exits(1).says("one session only");
}

/// Code that does `action` the first time that any process of the run reaches it.
fn only_once(folder: &Folder, action: &str) -> String {
    folder.write("ctxcheck.toml", "files.allow-write = ['marks']");
    folder.write("marks/.keep", "");
    folder.edit("index.js", "import {", "import fs from 'node:fs';\nimport {");
    let mark = format!("{:?}", folder.path("marks/once"));
    format!("if (!fs.existsSync({mark})) {{ fs.writeFileSync({mark}, ''); {action} }}")
}

#[test]
fn a_fault_that_does_not_repeat_fails_the_run_as_intermittent() {
    let folder = assembling("/*once*/");
    folder.edit("index.js", "/*once*/", &only_once(&folder, "throw new Error('once');"));
    let report = folder.run("--suite turns.yaml --report text=report.txt").exits(1).json();
    let thrown = &findings(&report)[0];
    assert_eq!((&thrown["confirmed"], &thrown["intermittent"]), (&false.into(), &true.into()));
    assert!(folder.read("report.txt").contains("(intermittent, seen 1 time)"));
}

#[test]
fn a_hang_that_does_not_repeat_fails_nothing_and_is_no_pass() {
    let folder = assembling("/*once*/");
    folder.edit("index.js", "/*once*/", &only_once(&folder, "await new Promise(() => {});"));
    folder.edit("ctxcheck.toml", "files.", "limits.deadline-seconds = 2\nfiles.");
    let report = folder.run("--suite turns.yaml").exits(3).json();
    assert_eq!(findings(&report)[0]["rule"], "lifecycle/stall");
    assert_eq!(findings(&report)[0]["fails"], false);
}

#[test]
fn a_load_that_fails_only_once_fails_the_run() {
    let folder = assembling("");
    let once = only_once(&folder, "process.exit();");
    folder.edit("index.js", "import {", &format!("{once}\nimport {{"));
    folder.run("--suite turns.yaml").exits(1).says("load-lost");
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
    folder.run("--suite hang.yaml --suite turns.yaml").exits(1).says("exited with code 9");
}

#[test]
fn after_a_hang_the_scenarios_that_would_repeat_it_are_skipped() {
    let folder = assembling("await new Promise(() => {});");
    folder.write("ctxcheck.toml", "[limits]\ndeadline-seconds = 2\n");
    let report = folder.run("--jobs 1").exits(1).json();
    assert_eq!(Vec::from_iter(breaches(&report)), [r#""lifecycle/stall" "assemble""#]);
    let scenarios = report["scenarios"].as_array().unwrap();
    let is_skipped =
        |it: &&Value| it["reason"].as_str().is_some_and(|why| why.starts_with("skipped"));
    let skipped = scenarios.iter().filter(is_skipped).count();
    assert!(scenarios.len() > 50 && scenarios.len() - skipped <= 4, "{report}");
    // That runtime never assembles.
    let mut others = scenarios.iter().filter(|it| it["name"] != "capability/cli");
    assert!(others.all(|scenario| scenario["outcome"] == "incomplete"));
}

#[test]
fn a_scenario_that_overruns_is_cut_short_and_judged_and_is_never_a_pass() {
    let folder = assembling("await new Promise((done) => setTimeout(done, 100));");
    folder.write("ctxcheck.toml", "[limits]\nscenario-seconds = 0.5\n");
    folder.write("turns.yaml", "steps:\n  - turn: { times: 5000 }\n");
    folder.run("--suite turns.yaml").exits(3).says("limits.scenario-seconds");

    folder.edit("index.js", "{ messages, estimatedTokens: 0 }", "{ messages }");
    let report = folder.run("--suite turns.yaml").json();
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
        let report = folder.run("--suite damage.yaml").exits(1).json();
        assert_eq!(
            findings(&report).iter().map(|finding| &finding["rule"]).collect::<Vec<_>>(),
            [rule]
        );
    }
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
        let report = folder.run("--suite turns.yaml --config openclaw.json").exits(1).json();
        assert_eq!(Vec::from_iter(breaches(&report)), [format!("\"activation/slot\" \"{cause}\"")]);
        assert_eq!(folder.read("openclaw.json"), file);
    }
}

#[test]
fn one_rule_on_a_plugin_that_does_not_load_is_no_pass() {
    let folder = assembling("this is no JavaScript");
    folder.run("--suite turns.yaml --rule budget").exits(3);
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

#[test]
fn a_finding_that_an_interrupt_kept_from_being_replayed_is_not_intermittent() {
    use ctxcheck::check::{self, Plan, Watcher};
    use ctxcheck::report::{Format, render_for_file};

    struct Canceller<'a>(&'a Plan);
    impl Watcher for Canceller<'_> {
        fn played(&self, _: &ctxcheck::scenario::Scenario, _: &ctxcheck::trace::Trace) {
            self.0.interrupt.cancel();
        }
    }
    let folder = assembling("throw new Error('always');");
    let mut plan = crate::subject::Subject::find(folder.path("").to_str().unwrap()).plan;
    plan.jobs = 1;
    let report = check::run(&plan, &Canceller(&plan)).unwrap();
    assert!(report.findings.iter().any(|it| it.rule.id == "lifecycle/throws" && report.fails(it)));
    let text = render_for_file(&report, Format::Text);
    assert!(text.contains("(not replayed") && !text.contains("intermittent"), "{text}");
}
