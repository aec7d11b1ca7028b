//! The same faults through the `ctxcheck` command: a whole report, the exit code, and nothing left.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use super::faults::assert_ends;
use super::*;
use crate::user::{Folder, Ran};

const LIMITS: &str = "limits = { deadline-seconds = 2, memory-mib = 300 }";

/// A sound engine that says its process's id, and runs `fault` at one of its three places.
pub fn plugin(place: &str, fault: &str) -> Folder {
    let at = |name| if name == place { fault } else { "" };
    let source = format!(
        "import {{ spawn }} from 'node:child_process';
        import {{ delegateCompactionToRuntime as compact }} from 'openclaw/plugin-sdk/core';
        const say = (pid) => console.log(`pid ${{pid}}`);
        say(process.pid); {}
        const keys = new Set();
        const transcriptSemantics = {{
            currentTurnFence: 'before-current-turn-entry-v1',
            turnAdvancementIdempotency: 'atomic-idempotent-v1',
        }};
        export default (api) => api.registerContextEngine('p', () => {{ {}; return {{
            info: {{ id: 'p', name: 'P', transcriptSemantics }}, ingest() {{}}, compact,
            commitTurn: (turn) => ({{ status: keys.size < keys.add(turn.advancementKey).size ? 'committed' : 'duplicate' }}),
            assemble({{ messages }}) {{ {}; return {{ messages, estimatedTokens: JSON.stringify(messages).length }}; }},
        }}; }});",
        at("import"),
        at("factory"),
        at("assemble"),
    );
    let folder = Folder::empty();
    folder.write("openclaw.plugin.json", MANIFEST);
    folder.write("index.mjs", source);
    folder.write("ctxcheck.toml", LIMITS);
    folder.write("short.yaml", "steps:\n  - turn: {}\n  - restart\n");
    folder
}

pub fn run(folder: &Folder, target: &str, temporary: &TempDir) -> Command {
    let mut command = folder.command(&format!(
        "run {target} --host 2026.9 --suite short.yaml --format json --show-output"
    ));
    command.env("TMPDIR", temporary.path());
    command
}

pub fn pids(said: &str) -> impl Iterator<Item = &str> {
    said.lines().filter_map(|line| Some(line.split_once("| pid ")?.1))
}

pub fn assert_nothing_is_left(said: &str, temporary: &TempDir) {
    assert!(pids(said).count() > 0, "{said}");
    block_on(async {
        for pid in pids(said) {
            assert_ends(pid).await;
        }
        for _ in 0..500 {
            if temporary.path().read_dir().unwrap().next().is_none() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("a scratch folder is left");
    });
}

pub fn rules(ran: &Ran) -> Vec<String> {
    let findings = ran.json()["findings"].take();
    findings.as_array().unwrap().iter().map(|it| it["rule"].as_str().unwrap().into()).collect()
}

#[test]
fn each_fault_gives_its_finding_and_leaves_nothing() {
    let child = "globalThis.child ??= [say(spawn('sleep', ['600'], { detached: true }).pid)]";
    let cycle = "const own = { messages, estimatedTokens: 9 }; return own.own = own";
    for (place, fault, rule, code) in [
        ("import", "process.exit(0)", "activation/load-failed", 1),
        ("factory", "process.on('SIGTERM', () => {}); for (;;);", "lifecycle/stall", 1),
        ("factory", "process.kill(process.pid, 'SIGKILL')", "lifecycle/exit", 1),
        ("assemble", "return new Promise(() => {})", "lifecycle/stall", 1),
        (
            "assemble",
            "return { messages, estimatedTokens: 9, more: 'x'.repeat(1e8) }",
            "lifecycle/exit",
            1,
        ),
        ("assemble", "return { get messages() { throw 1; } }", "lifecycle/unreadable-result", 1),
        ("assemble", "return { messages, estimatedTokens: 1n }", "lifecycle/unreadable-result", 1),
        ("assemble", cycle, "lifecycle/unreadable-result", 1),
        (
            "assemble",
            "for (const kept = []; ; ) kept.push(Buffer.alloc(1e7, 1))",
            "lifecycle/exit",
            1,
        ),
        ("assemble", "console.log('x'.repeat(3e6))", "lifecycle/flood", 0),
        ("import", "console.log('x'.repeat(3e6))", "lifecycle/flood", 0),
        ("factory", "setInterval(() => {}, 1000)", "lifecycle/leftovers", 0),
        ("assemble", child, "lifecycle/leftovers", 0),
    ] {
        let (folder, temporary) = (plugin(place, fault), TempDir::new().unwrap());
        let ran = Ran::of(&mut run(&folder, ". --fail-on error", &temporary)).exits(code);
        assert!(rules(&ran).contains(&rule.into()), "{fault}: {}", ran.out);
        assert_nothing_is_left(&ran.err, &temporary);
    }
}

#[test]
fn an_exec_engine_that_writes_rubbish_is_a_finding() {
    let (folder, temporary) = (plugin("", ""), TempDir::new().unwrap());
    let hello = r#"{"id":1,"result":{"protocol":1,"engines":["p"]}}"#;
    folder.write(
        "engine.sh",
        format!("echo pid $$ >&2; read _; echo '{hello}'; read _; echo oops; sleep 600"),
    );
    let ran = Ran::of(&mut run(&folder, "--exec 'sh engine.sh'", &temporary)).exits(1).says("oops");
    assert_nothing_is_left(&ran.err, &temporary);
}

#[test]
fn killing_ctxcheck_ends_a_spinning_engine_and_its_children() {
    let fault = "for (const detached of [false, true]) say(spawn('sleep', ['600'], { detached }).pid); for (;;);";
    let (folder, temporary) = (plugin("assemble", fault), TempDir::new().unwrap());
    folder.write("ctxcheck.toml", "");
    let mut command = run(&folder, ".", &temporary);
    let mut ctxcheck = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(ctxcheck.stderr.take().unwrap()).lines().map(Result::unwrap);
    // The module is evaluated twice, and then there are two children.
    let said: Vec<_> = lines.filter(|line| pids(line).count() > 0).take(4).collect();
    ctxcheck.kill().and(ctxcheck.wait()).unwrap();
    assert_eq!(said.len(), 4);
    assert_nothing_is_left(&said.join("\n"), &temporary);
}

#[test]
fn a_missing_or_old_node_is_told_what_to_install() {
    let folder = plugin("", "");
    let run =
        || Ran::of(folder.command("run . --suite short.yaml").env("PATH", folder.path("bin")));
    run().exits(2).says("`node` is not on the PATH; install Node 20.6 or later");
    folder.write("bin/node", "#!/bin/sh\necho v18.19.0\n");
    fs::set_permissions(folder.path("bin/node"), fs::Permissions::from_mode(0o755)).unwrap();
    run().exits(2).says("is Node v18.19.0, which is too old");
}
