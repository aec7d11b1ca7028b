//! What helps an author from a finding to its fix: places, causes, traces and `--watch`.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::user::Folder;

const THROW: &str = "throw new Error('planted');";

fn line_of(folder: &Folder, file: &str, text: &str) -> usize {
    folder.read(file).lines().position(|line| line.contains(text)).unwrap() + 1
}

#[test]
fn a_finding_opens_with_the_authors_line_and_the_report_ends_with_what_to_do() {
    let folder = Folder::with_engine(&[("commit", "return { status: 'committed' };")]);
    let ran = folder.ctxcheck("run . --host 2026.9 --suite retry.yaml").exits(1);
    let lines: Vec<&str> = ran.out.lines().collect();
    let place =
        format!("--> index.js:{}:", line_of(&folder, "index.js", "return { status: 'committed' }"));
    assert!(lines[1].contains(&place) && ran.out.contains("--> retry.yaml:4:5"), "{}", ran.out);
    assert!(lines.last().unwrap().starts_with("do first: fix commit/retry-not-duplicate."));
    assert!(
        ran.err.starts_with("found commit/retry-not-duplicate")
            && ran.out.contains("loaded: index.js")
    );
}

#[test]
fn a_fault_in_a_hook_points_at_the_hook() {
    let folder = Folder::with_engine(&[]);
    let hook = "api.on('session_start', () => new Promise(() => {}));\n  api.registerContextEngine";
    folder.edit("index.js", "api.registerContextEngine", hook);
    folder.write("ctxcheck.toml", "[limits]\ndeadline-seconds = 1");
    folder.write("chat.yaml", "steps: [turn: { via: chat }, reset: {}]");
    let report = folder.run("--suite chat.yaml").json();
    assert_eq!(
        report["findings"][0]["place"]["line"],
        line_of(&folder, "index.js", "session_start")
    );
}

#[test]
fn a_build_is_traced_to_its_source_and_said_to_be_old() {
    let folder = Folder::with_engine(&[("assemble", THROW)]);
    folder.write("dist/index.js", folder.read("index.js"));
    std::fs::create_dir(folder.path("src")).unwrap();
    std::fs::rename(folder.path("index.js"), folder.path("src/index.ts")).unwrap();
    folder.edit("package.json", "./index.js", "./dist/index.js");
    let fresh = folder.run("--suite retry.yaml").exits(1);
    assert_eq!(fresh.json()["findings"][0]["place"]["path"], "src/index.ts");
    assert!(!fresh.out.contains("is older than"));

    let built = File::options().write(true).open(folder.path("dist/index.js")).unwrap();
    built.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    folder.run("--suite retry.yaml").says("the build dist/index.js is older than src/index.ts");
}

#[test]
fn an_effect_is_shown_under_its_cause() {
    let folder = Folder::with_engine(&[("compact", "return { ok: true, compacted: true };")]);
    let scenario = "--scenario compaction/overflow-on-smaller-model";
    let report = folder.run(scenario).exits(1).json();
    let findings = report["findings"].as_array().unwrap();
    let lost = findings.iter().find(|it| it["rule"] == "lifecycle/turn-lost").unwrap();
    assert_eq!(lost["follows_from"]["rule"], "compaction/false-claim");
    let ran = folder.ctxcheck(&format!("run . --host 2026.9 {scenario}"));
    ran.says("= leads to error[lifecycle/turn-lost]").says("do first: fix compaction/false-claim");
}

#[test]
fn a_trace_shows_a_passing_scenario_without_secrets() {
    let folder =
        Folder::with_engine(&[("assemble", "console.log(process.env.API_KEY, '\\x1b[2J');")]);
    folder.write("ctxcheck.toml", "[env]\nAPI_KEY = 'sk-0123456789abcdefghij'");
    folder.write("hello.yaml", "steps: [turn: { user: Hello. sk-0123456789abcdefghij }, turn: {}]");
    let text = folder.ctxcheck("run . --host 2026.9 --suite hello.yaml --trace").exits(0);
    let text =
        text.says("assemble(2 messages").says("user: Hello.").says(r#"-> status: "committed""#);
    let json = folder.run("--suite hello.yaml --trace").exits(0);
    assert!(
        [&text.out, &json.out].iter().all(|it| !it.contains("sk-0123") && !it.contains('\x1b'))
    );
    let trace = &json.json()["traces"][0];
    let assembly =
        trace["calls"].as_array().unwrap().iter().rfind(|it| it["method"] == "assemble").unwrap();
    assert_eq!(assembly["params"]["messages"], assembly["result"]["messages"]);
    assert!(trace["requests"][1]["text"].as_str().unwrap().contains("Hello."));
    folder.ctxcheck("run . --trace").exits(2).says("--scenario");
}

#[test]
fn watching_plays_what_failed_first() {
    let folder = Folder::with_engine(&[("assemble", THROW)]);
    let mut command =
        folder.command("run . --watch --host 2026.9 --suite retry.yaml --report json=out.json");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut round =
        || Vec::from_iter(lines.by_ref().take_while(|it| !it.starts_with("watching"))).join("\n");
    assert!(round().contains("found lifecycle/throws"));
    folder.edit("index.js", THROW, "");
    assert_eq!(round(), "now passes: retry on 2026.9\nplaying every scenario");
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

/// Runs `--watch` in a shell that sends standard output through `sink`. An edit of each file in
/// `edits` must start one round, and nothing else may start any.
fn assert_watches(folder: &Folder, sink: &str, edits: &[&str]) {
    let script = format!(
        "sh -c 'echo $$ >&2; exec \"$0\" run . --watch --host 2026.9 --suite retry.yaml --report json=out/report.json' \"$0\" {sink}"
    );
    let mut shell = folder.program("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_ctxcheck")]);
    let mut child = shell.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let pid = Pid::from_raw(lines.next().unwrap().parse().unwrap());
    let (sender, rounds) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        lines.filter(|it| it.starts_with("watching")).try_for_each(|line| sender.send(line))
    });
    let has_round = |seconds| rounds.recv_timeout(Duration::from_secs(seconds)).is_ok();
    let has_started = has_round(60);
    let is_missed = |file: &&&str| {
        File::options().append(true).open(folder.path(file)).unwrap().write_all(b"\n").unwrap();
        !has_round(60)
    };
    let missed = edits.iter().find(is_missed);
    let loops = has_round(2);
    kill(pid, Signal::SIGINT).unwrap();
    child.wait().unwrap();
    assert_eq!((has_started, missed, loops), (true, None, false));
}

#[test]
fn watching_sees_every_file_that_the_plugin_can_read() {
    let (folder, shared) = (Folder::with_engine(&[]), Folder::empty());
    let (module, prompts) = (shared.path("util.js"), shared.path("prompts"));
    shared.write("prompts/rules.out", "");
    std::os::unix::fs::symlink(prompts, folder.path("linked")).unwrap();
    let outside = module.to_str().unwrap();
    let files = ["prompt.txt", ".env", "node_modules/dep/index.js", "linked/rules.out", outside];
    files.iter().for_each(|file| folder.write(file, ""));
    folder.insert("top", &format!("import {module:?};"));
    assert_watches(&folder, "> out.json", &files);
}

#[test]
fn watching_ignores_what_the_run_writes() {
    let folder = Folder::with_engine(&[]);
    let note = format!("fs.appendFileSync({:?}, 'more');", folder.path("notes.json"));
    folder.insert("commit", &format!("{note} return {{ status: 'committed' }};"));
    folder.write("notes.json", "");
    folder.write("ctxcheck.toml", "files.allow-write = ['notes.json']");
    let sink = if cfg!(target_os = "linux") { "| tee out.md" } else { "> out.md" };
    assert_watches(&folder, sink, &[]);
    assert!(folder.read("notes.json").contains("more") && folder.read("out.md").contains("retry"));

    folder.write("ctxcheck.toml", "files.allow-write = ['.']");
    assert_watches(&folder, "", &["index.js"]);
}
