//! What befalls ctxcheck itself: a signal, a full disk, a second run, or a fault of its own.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::command::{assert_nothing_is_left, pids, plugin, rules, run};
use super::*;
use crate::user::{Folder, RETRY, Ran};

const BASELINE: &str = "ctxcheck-baseline.toml";

#[test]
fn a_signal_keeps_the_findings_so_far_and_is_never_a_pass() {
    let spins = "if (messages.length > 3) { say(process.pid); for (;;); }";
    let throws = "if (messages.length === 0) throw new Error('early');";
    for (signal, fault, code) in [
        (Signal::SIGINT, spins.to_owned(), &[3][..]),
        // On a busy machine there may be no time left to confirm the finding.
        (Signal::SIGTERM, format!("{throws} {spins}"), &[1, 3]),
    ] {
        let (folder, temporary) = (plugin("assemble", &fault), TempDir::new().unwrap());
        folder.write("ctxcheck.toml", "");
        folder.write("first.yaml", "steps: [turn: {}]");
        folder.write("short.yaml", "steps: [turn: { times: 3 }]");
        let mut command = run(&folder, ". --suite first.yaml", &temporary);
        let mut ctxcheck = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(ctxcheck.stderr.take().unwrap()).lines().map(Result::unwrap);
        // The module is evaluated twice, and then the engine spins.
        let said: Vec<_> = lines.by_ref().filter(|line| pids(line).count() > 0).take(3).collect();
        kill(Pid::from_raw(ctxcheck.id().cast_signed()), signal).unwrap();

        let ended = ctxcheck.wait_with_output().unwrap();
        let report: Value = serde_json::from_slice(&ended.stdout).unwrap();
        assert!(code.contains(&ended.status.code().unwrap()), "{report}");
        assert_eq!(report["interrupted"], true);
        assert_eq!(report["findings"].to_string().contains("early"), fault.contains("early"));
        assert_nothing_is_left(&said.join("\n"), &temporary);
    }
}

#[test]
fn a_baseline_that_cannot_be_written_whole_stays_as_it_was() {
    let folder = Folder::with_plugin("forgetful");
    folder.ctxcheck("baseline . --host 2026.9 --suite retry.yaml --rule commit").exits(0);
    let written = folder.read(BASELINE);
    let (heading, entry) = written.split_at(written.find("[[finding]]").unwrap());
    let entries = (0..4_000).map(|number| entry.replace("committed-again", &format!("c{number}")));
    let large = heading.to_owned() + &entries.collect::<String>();
    folder.write(BASELINE, &large);
    folder.write("other.yaml", RETRY);

    // No file may grow past 100 blocks, as if the disk filled up there.
    let limited =
        r#"trap '' XFSZ; ulimit -f 100; "$0" baseline . --host 2026.9 --suite other.yaml"#;
    let mut shell = folder.program("sh");
    Ran::of(shell.args(["-c", limited, env!("CARGO_BIN_EXE_ctxcheck")])).exits(2).says(BASELINE);
    assert!(folder.read(BASELINE) == large);
    assert!(!folder.files().iter().any(|file| file.starts_with(".tmp")));
}

#[test]
fn runs_in_one_folder_do_not_disturb_each_other() {
    let folder = Folder::with_plugin("forgetful");
    let check = || folder.ctxcheck("run . --suite retry.yaml --format json").exits(1);
    let alone = check();
    let together = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(check)).map(|thread| thread.join().unwrap())
    });
    for ran in together {
        assert_eq!(ran.json()["findings"], alone.json()["findings"]);
    }
    folder.ctxcheck(&format!("replay {}", folder.saved_retry())).exits(1);
}

#[test]
fn a_fault_of_the_bridge_is_exit_3_and_no_finding() {
    let folder = plugin("", "");
    let failure = r#"{"id":1,"error":{"code":-32603,"message":"planted"}}"#;
    let node = format!("#!/bin/sh\necho v24.0.0; read _ <&3 && echo '{failure}' >&4 && read _ <&3");
    folder.write("bin/node", node);
    fs::set_permissions(folder.path("bin/node"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = folder.command("run . --suite short.yaml --format json");
    let ran = Ran::of(command.env("PATH", folder.path("bin"))).exits(3);
    assert_eq!(rules(&ran.says("the bridge failed: planted")), [""; 0]);
}
