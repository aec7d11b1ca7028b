//! A pass means that the engine was checked.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::user::Folder;

fn scenarios_on<'a>(report: &'a Value, host: &str) -> Vec<&'a Value> {
    report["scenarios"].as_array().unwrap().iter().filter(|it| it["host"] == host).collect()
}

#[test]
fn a_selection_that_exercises_no_rule_is_incomplete() {
    let folder = Folder::with_engine(&[]);
    folder
        .run("--suite cache --rule commit/retry-not-duplicate")
        .exits(3)
        .says("no rule was exercised");
    folder.run("--suite retry.yaml --rule commit/retry-not-duplicate").exits(0);
}

#[test]
fn a_core_family_that_applies_must_be_exercised() {
    let folder = Folder::with_engine(&[("compact", "throw new Error('planted');")]);
    let lowered = "[rules]\n'lifecycle/throws' = 'warning'\n'lifecycle/turn-lost' = 'warning'";
    folder.write("ctxcheck.toml", lowered);
    let report = folder.run("--suite compaction --fail-on error").exits(3).json();
    assert!(report["incomplete"][0]["reason"].to_string().contains("no `compaction` rule"));

    folder.ctxcheck("baseline . --host 2026.9 --suite compaction").exits(0);
    let report = folder.run("--suite compaction").exits(0).json();
    assert!(report["rule_notes"]["compaction/bad-result"].to_string().contains("baselined"));

    Folder::with_engine(&[]).ctxcheck("run . --host 2026.7 --suite commit").exits(0);
}

#[test]
fn an_exit_on_one_host_skips_nothing_on_another() {
    let folder = Folder::with_engine(&[("commit", "process.exit(1);")]);
    let report = folder.run("--host 2026.7 --suite history --jobs 1").exits(1).json();
    assert!(
        scenarios_on(&report, "2026.9")
            .iter()
            .any(|it| it["reason"].to_string().contains("skipped"))
    );
    assert!(scenarios_on(&report, "2026.7").iter().all(|it| it["outcome"] != "incomplete"));
}

#[test]
fn an_exit_that_is_only_a_warning_still_leaves_the_run_incomplete() {
    let folder = Folder::with_engine(&[("commit", "process.exit(1);")]);
    folder.write("ctxcheck.toml", "rules.'lifecycle/exit' = 'warning'");
    folder.run("--suite retry.yaml --fail-on error").exits(3).says("fix that hang or exit");
}

#[test]
fn an_interrupted_run_counts_the_scenarios_that_were_planned() {
    let stop = "if (!globalThis.hasStopped) process.kill(process.ppid, 'SIGINT');
        globalThis.hasStopped = true; await new Promise((done) => setTimeout(done, 5000));";
    let report = Folder::with_engine(&[("assemble", stop)])
        .run("--suite cache --suite history")
        .exits(3)
        .json();
    let is_planned =
        |it: &&ctxcheck::scenario::Scenario| matches!(it.suite(), Some("cache" | "history"));
    let planned = ctxcheck::scenario::builtin().iter().filter(is_planned).count();
    assert_eq!(scenarios_on(&report, "2026.9").len(), planned);
}

#[test]
fn shards_together_give_the_verdict_and_the_levels_of_the_whole_run() {
    let folder =
        Folder::with_engine(&[("assemble", "params.messages.forEach((it) => (it.seen = true));")]);
    for number in 0..50 {
        folder.write(&format!("many/{number}.yaml"), "steps: [turn: { times: 2 }]");
    }
    let run = |shard: &str| {
        let report = folder
            .ctxcheck(&format!("run . --suite many --fail-on error --format json {shard}"))
            .exits(0)
            .json();
        let findings = report["findings"].as_array().unwrap().iter();
        let levels: BTreeSet<_> =
            findings.map(|it| format!("{} {}", it["rule"], it["level"])).collect();
        (report["scenarios"].as_array().unwrap().len(), levels)
    };
    let (planned, levels) = run("");
    assert_eq!(Vec::from_iter(&levels), [r#""isolation/input-edit" "warning""#]);
    let shards = ["1/4", "2/4", "3/4", "4/4"].map(|shard| run(&format!("--shard {shard}")));
    assert_eq!(shards.iter().map(|(count, _)| count).sum::<usize>(), planned);
    assert!(shards.iter().all(|(count, found)| *count == 0 || *found == levels), "{shards:?}");
}

#[test]
fn only_a_timer_that_repeats_is_a_leftover() {
    let sleep = "import { setTimeout as sleep } from 'node:timers/promises';";
    for (code, is_leftover) in [
        ("await Promise.race([1, new Promise((done) => setTimeout(done, 60_000))]);", false),
        ("await Promise.race([1, sleep(60_000)]);", false),
        ("(function tick() { setTimeout(tick, 60_000); })();", true),
        ("setInterval(() => {}, 60_000);", true),
    ] {
        let folder = Folder::with_engine(&[("top", sleep), ("assemble", code)]);
        let report = folder.run("--scenario lifecycle/restart --fail-on error").exits(0).json();
        assert_eq!(report["rules"]["lifecycle/leftovers"] == "failed", is_leftover, "{code}");
    }
}

#[test]
fn the_bridge_does_not_keep_the_messages_of_finished_instances() {
    let remember = "(globalThis.given ??= []).push(new WeakRef(params.messages[0] ?? {}));
        if (given.length === 8) {
          await new Promise(setImmediate);
          v8.setFlagsFromString('--expose-gc');
          vm.runInNewContext('gc')();
          throw new Error(`kept ${given.slice(1, -1).filter((it) => it.deref()).length} of 6`);
        }";
    let modules = "import v8 from 'node:v8'; import vm from 'node:vm';";
    let folder = Folder::with_engine(&[("top", modules), ("assemble", remember)]);
    folder.write("turns.yaml", "steps: [turn: { times: 8 }]");
    folder.run("--suite turns.yaml").says("kept 0 of 6");
}

#[test]
fn a_polling_timer_does_not_end_the_wait_for_deferred_work() {
    let folder = Folder::with_engine(&[
        ("factory", "(function poll() { setTimeout(poll, 30); })();"),
        (
            "commit",
            "globalThis.isWriting = true; setTimeout(() => (globalThis.isWriting = false), 90);",
        ),
        ("assemble", "if (globalThis.isWriting) throw new Error('the write was not waited for');"),
    ]);
    folder.write("turns.yaml", "steps: [turn: { times: 7 }]");
    folder.run("--suite turns.yaml").exits(0);
}

#[test]
fn a_recall_probe_whose_tool_is_missing_leaves_the_run_incomplete() {
    let folder = Folder::with_engine(&[]);
    folder.write("ctxcheck.toml", "[intent]\nrecall = { tool = 'serch', arguments = {} }");
    folder.run("--suite history").exits(3).says("`intent.recall` names the tool");
}

#[test]
fn an_engine_without_commits_gets_each_turn_after_its_history() {
    let after_turn = "commitTurn: undefined,
        async afterTurn({ messages, prePromptMessageCount }) {
          api.logger.info(`fed ${prePromptMessageCount} of ${messages.length}`);
        },";
    let folder = Folder::with_engine(&[("methods", after_turn)]);
    folder.write("s.yaml", "steps:\n  - turn: { times: 2 }\n");
    let ran = folder.run("--suite s.yaml --show-output");
    assert!(ran.err.contains("fed 0 of 2") && ran.err.contains("fed 2 of 4"), "{}", ran.err);
}

#[test]
fn a_shard_with_nothing_to_play_passes_only_if_the_plugin_loads() {
    let folder = Folder::with_engine(&[]);
    folder.run("--shard 99/99").exits(0).says("only loads the plugin");
    folder.insert("top", "this is no JavaScript");
    folder.run("--shard 99/99").exits(1).says("activation/load-failed");
    folder.run("--shard 99/99 --rule budget").exits(3);
}
