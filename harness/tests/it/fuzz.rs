//! `ctxcheck fuzz` and `ctxcheck corpus`, as a user runs them. Searches end by count, not by time.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use ctxcheck::fuzz::Corpus;
use ctxcheck::scenario::Scenario;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::user::Folder;

const ASSEMBLE: &str = "const messages = messagesOf(params);";
const FUZZ: &str = "fuzz . --seed 1 --jobs 1 --host 2026.9 --format json";

/// The delegating engine, with more code at the start of `assemble`.
fn engine(code: &str) -> Folder {
    let folder = Folder::empty();
    folder.copy("harness/engines/delegating", ".");
    let text = "const text = String(params.prompt);";
    folder.edit("index.js", ASSEMBLE, &format!("{ASSEMBLE}\n{text}\n{code}"));
    folder
}

fn findings(report: &Value) -> Vec<&Value> {
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["fails"] == true)
        .collect()
}

fn cases_in(folder: &Folder, corpus: &str) -> usize {
    let contents = Corpus::open(&folder.path(corpus)).unwrap().read().unwrap();
    assert_eq!(contents.skipped, Vec::<String>::new());
    contents.entries.len()
}

fn lines_run(lcov: &str) -> BTreeSet<(&str, &str)> {
    let records = lcov.split("SF:").filter_map(|record| record.split_once('\n'));
    let lines = records.flat_map(|(file, record)| record.lines().map(move |line| (file, line)));
    let counts =
        lines.filter_map(|(file, line)| Some((file, line.strip_prefix("DA:")?.split_once(',')?)));
    counts.filter(|(_, (_, count))| *count != "0").map(|(file, (line, _))| (file, line)).collect()
}

/// Starts an endless campaign, and gives it back once it has saved a finding, with the replay command.
fn until_found(folder: &Folder) -> (Child, String) {
    let mut command = folder.command(&format!("{FUZZ} --time 1h --corpus corpus"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "seed: 1");
    let replay = lines.find_map(|line| Some(line.split_once(": ctxcheck ")?.1.to_owned()));
    (child, replay.unwrap())
}

#[test]
fn guidance_finds_what_blind_generation_misses_and_the_finding_replays() {
    let folder = engine(
        r#"if (text.startsWith("rare-") && text.includes("words")) throw new Error("hidden");"#,
    );
    let search = format!("{FUZZ} --target lifecycle --fail-fast");
    let blind = folder.ctxcheck(&format!("{search} --cases 100 --blind")).exits(0).json();
    assert_eq!(blind["campaign"]["guided"], false);

    let report = folder.ctxcheck(&format!("{search} --cases 2000")).exits(1).json();
    let finding = findings(&report)[0];
    assert_eq!(finding["rule"], "lifecycle/throws");
    let replay = finding["replay"].as_str().unwrap().strip_prefix("ctxcheck ").unwrap();
    let saved = Scenario::read(&folder.path(replay.strip_prefix("replay ").unwrap())).unwrap();
    assert_eq!(saved.steps.len(), 1);
    folder.ctxcheck(replay).exits(1).says("hidden").says("index.js:");
}

#[test]
fn a_baselined_finding_does_not_end_a_search_that_fails_fast() {
    let folder = engine(r#"if (params.messages?.length > 0) throw new Error("known");"#);
    folder.ctxcheck("baseline . --host 2026.9 --scenario cache/quiet-session").exits(0);
    let report =
        folder.ctxcheck(&format!("{FUZZ} --target lifecycle --fail-fast --cases 300")).json();
    assert!(report["findings"].as_array().unwrap().iter().any(|it| it["baselined"] == true));
    assert_eq!(report["campaign"]["cases"], 300);
}

#[test]
fn a_secret_that_the_engine_looks_for_is_not_copied_into_cases() {
    let secret = "sk-0123456789abcdefghij";
    let seek = |text| format!(r#"if (text.startsWith("{text}")) throw new Error("saw {text}");"#);
    let folder = engine(&(seek(secret) + &seek("rare-words")));
    let host = format!(
        "{{ apiKey: '{secret}', plugins: {{ slots: {{ contextEngine: 'delegating' }} }} }}"
    );
    folder.write("openclaw.json", host);
    let ran =
        folder.ctxcheck(&format!("{FUZZ} --target lifecycle --cases 150 --config openclaw.json"));
    ran.exits(1).says("saw rare-words");
    let mut saved = folder.files().into_iter().filter(|file| file.starts_with(".ctxcheck"));
    assert!(!saved.any(|file| folder.read(&file).contains(secret)));
}

#[test]
fn the_search_goes_on_after_a_hang_and_an_exit() {
    let folder = engine(
        r#"if (text.startsWith("spin-now")) for (;;);
           if (text.startsWith("exit-now")) process.exit(7);"#,
    );
    folder.write("ctxcheck.toml", "[limits]\ndeadline-seconds = 3\n");
    let report = folder.ctxcheck(&format!("{FUZZ} --target lifecycle --cases 150")).exits(1).json();
    let messages =
        format!("{:?}", findings(&report).iter().map(|it| &it["message"]).collect::<Vec<_>>());
    assert!(messages.contains("code 7") && messages.contains("3 s"), "{messages}");
    assert_eq!(report["campaign"]["cases"], 150);
}

#[test]
fn a_finding_says_that_no_host_sends_its_input() {
    let folder = engine("if (params.tokenBudget < 0) process.exit(1);");
    let report = folder
        .ctxcheck(&format!("{FUZZ} --target params --fail-fast --cases 1000"))
        .exits(1)
        .json();
    let message = findings(&report)[0]["message"].as_str().unwrap();
    assert!(message.contains("no host sends"), "{message}");
}

#[test]
fn merged_shards_cover_what_each_did_and_minimising_keeps_it() {
    let folder = engine("");
    let mut apart = Vec::new();
    for shard in 1..=2 {
        let files = format!("--corpus shard{shard} --lcov shard.info");
        folder.ctxcheck(&format!("{FUZZ} --cases 60 --shard {shard}/2 {files}")).exits(0);
        apart.push(folder.read("shard.info"));
    }
    folder.ctxcheck("corpus merge shard1 shard2 --into all").exits(0);
    let merged = cases_in(&folder, "all");
    assert!(merged > cases_in(&folder, "shard1").max(cases_in(&folder, "shard2")));
    folder.ctxcheck("corpus minimise . --corpus all --jobs 2").exits(0);
    assert!(cases_in(&folder, "all") < merged);
    folder
        .ctxcheck("corpus coverage . --corpus all --lcov all.info")
        .exits(0)
        .says("lib/messages.js");
    let all = folder.read("all.info");
    for shard in &apart {
        assert!(lines_run(shard).len() > 20 && lines_run(shard).is_subset(&lines_run(&all)));
    }
}

#[test]
fn a_killed_campaign_loses_nothing_and_resumes() {
    let folder = engine(r#"if (text.startsWith("rare-words")) throw new Error("hidden");"#);
    let (mut campaign, replay) = until_found(&folder);
    campaign.kill().unwrap();
    campaign.wait().unwrap();
    folder.ctxcheck(&replay).exits(1).says("hidden");
    let saved = cases_in(&folder, "corpus");
    // Without guidance, only a saved case can show the fault again.
    folder
        .ctxcheck(&format!("{FUZZ} --corpus corpus --blind --cases {saved}"))
        .exits(1)
        .says("hidden");
}

#[test]
fn an_interrupted_campaign_reports_what_it_found() {
    let folder = engine(r#"if (text.startsWith("rare-words")) throw new Error("hidden");"#);
    let (campaign, _) = until_found(&folder);
    kill(Pid::from_raw(campaign.id().cast_signed()), Signal::SIGINT).unwrap();
    let output = campaign.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["interrupted"]), (Some(1), &Value::Bool(true)));
    assert_eq!(report["campaign"]["corpus"], cases_in(&folder, "corpus"));
}

#[test]
fn an_engine_without_coverage_is_said_to_be_unguided() {
    let folder = Folder::empty();
    folder
        .ctxcheck("fuzz builtin:legacy --seed 1 --cases 30 --jobs 2")
        .exits(0)
        .says("the search was unguided");
}

#[test]
fn a_campaign_counts_the_turns_that_got_a_reply() {
    let folder = engine("");
    folder.write("corpus/corpus.toml", "version = 1\n");
    let steps = "[turn: { times: 3 }, turn: { fail: bad-request }, compact: {}]";
    folder.write("corpus/2026.9/own.yaml", format!("version: 1\nsteps: {steps}\n"));
    let report = folder.ctxcheck(&format!("{FUZZ} --cases 1 --corpus corpus")).exits(0).json();
    assert_eq!(report["campaign"]["turns"], 3);
}

#[test]
fn the_search_follows_leads_in_an_engine_whose_every_call_is_slow() {
    let folder = engine(
        r#"for (let i = 0; i < 4e6; i++) globalThis.sum = i;
        if (text.startsWith("rare-") && text.includes("words")) throw new Error("hidden");"#,
    );
    let search = format!("{FUZZ} --target lifecycle --fail-fast --cases 200");
    folder.ctxcheck(&search).exits(1).says("hidden");
}

#[test]
fn a_plugin_that_does_not_load_ends_the_search() {
    let folder = engine("syntax error");
    let report = folder.ctxcheck(&format!("{FUZZ} --time 1h")).exits(1).json();
    assert_eq!(findings(&report)[0]["rule"], "activation/load-failed");
}

#[test]
fn a_fault_that_needs_a_deep_session_and_an_order_of_events_is_found() {
    let folder = engine("");
    // The flags are read by arithmetic, so no branch and no comparison leads the search to them.
    let throws = "depth[params.sessionId] = params.messages.length;";
    folder.edit("index.js", ASSEMBLE, &format!("{ASSEMBLE}\n{throws}"));
    folder.edit("index.js", "const ID =", "const depth = {};\nconst ID =");
    let compact = "[() => {}, undefined][Math.min(1, (depth[params.sessionId] ?? 0) >> 7)]();";
    folder.edit(
        "index.js",
        "return delegateCompactionToRuntime",
        &format!("{compact}\nreturn delegateCompactionToRuntime"),
    );
    let ran = folder.ctxcheck(&format!("{FUZZ} --target lifecycle --fail-fast --cases 1500"));
    assert_eq!(findings(&ran.exits(1).json())[0]["rule"], "lifecycle/throws");
}

#[test]
fn the_search_sets_the_provider_that_the_engine_looks_for() {
    let folder = engine(
        r#"if (messages.some((it) => it.provider === "rare-cloud")) throw new Error("hidden");"#,
    );
    let search = format!("{FUZZ} --target lifecycle --fail-fast --cases 1000");
    folder.ctxcheck(&search).exits(1).says("hidden");
}

#[test]
fn coverage_is_reported_through_a_source_map() {
    let folder = engine("");
    folder.write("src/engine.ts", "");
    let lines = ";AACA".repeat(folder.read("index.js").lines().count());
    let map = format!(
        r#"{{"version":3,"sources":["src/engine.ts"],"names":[],"mappings":"AAUA{lines}"}}"#
    );
    folder.write("index.js.map", map);
    folder.ctxcheck(&format!("{FUZZ} --cases 3 --lcov lcov.info")).exits(0);
    let line = folder.read("index.js").lines().position(|it| it.contains(ASSEMBLE)).unwrap() + 11;
    let lcov = folder.read("lcov.info");
    let reached = lines_run(&lcov);
    let is_mapped =
        |(file, at): &(&str, &str)| file.ends_with("src/engine.ts") && *at == line.to_string();
    assert!(reached.iter().any(is_mapped) && !lcov.contains("index.js"), "{lcov}");
}

#[test]
fn bad_arguments_are_refused_before_any_work() {
    let folder = engine("");
    folder.ctxcheck("fuzz . --time soon").exits(2).says("such as 90s");
    folder.ctxcheck("fuzz . --corpus index.js").exits(2).says("cannot write to it");
    folder.ctxcheck("fuzz . --lcov lib").exits(2).says("cannot write lib");
    folder.ctxcheck("corpus merge lib --into all").exits(2).says("corpus.toml");
    assert!(!folder.path("all").exists());
}

#[test]
fn a_saved_finding_is_replaced_only_by_a_case_that_is_no_longer() {
    let folder = engine("throw new Error('planted');");
    let save = |steps: &str| {
        folder.write("case.yaml", format!("steps: {steps}"));
        let report = folder.run("--suite case.yaml --rule lifecycle/throws").exits(1).json();
        let replay = findings(&report)[0]["replay"].as_str().unwrap();
        replay.strip_prefix("ctxcheck replay ").unwrap().to_owned()
    };
    let path = save("[turn: { times: 2 }]");
    let short = folder.read(&path);
    for longer in ["[turn: { times: 9 }]", "[turn: { user: Many more words. }]"] {
        let beside = save(longer);
        assert_eq!(folder.read(&path), short);
        folder.ctxcheck(&format!("replay {beside}")).exits(1).says("planted");
    }
    assert_eq!(save("[turn: {}]"), path);
    assert_ne!(folder.read(&path), short);
}
