//! Backends, declared and absent, as the binary meets them.

use std::io::Read;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::user::Folder;

/// The status and note of one rule about the context, for an engine that evaluates `backend` and
/// then adds `addition`.
fn pairing_status(backend: &str, addition: &str) -> String {
    let folder = Folder::empty();
    folder.copy("harness/engines/delegating", ".");
    let imports = "import net from 'node:net'; import * as programs from 'node:child_process';";
    folder.edit("index.js", "import path from", &format!("{imports} import path from"));
    let attempt = format!("try {{ {backend} }} catch {{}} const addition = {addition};");
    folder.edit("index.js", "const addition = memoryAddition(", &format!("{attempt} void ("));
    let ran = folder.ctxcheck("run . --host 2026.9 --scenario messages/reused-ids --format json");
    let report = ran.exits(0).json();
    let of = |field: &str| report[field]["messages/pairing"].to_string();
    of("rules") + &of("rule_notes")
}

#[test]
fn an_engine_that_idles_without_its_backend_is_not_exercised() {
    let guidance = "'Search your memory first.'";
    for (backend, failure) in [
        ("net.connect(process.env.HOME + '/absent').on('error', () => {})", "could not reach"),
        ("programs.execFile('no-such-tool', () => {})", "could not start no-such-tool"),
        ("programs.execFileSync('no-such-tool')", "could not start no-such-tool"),
        ("programs.spawnSync('no-such-tool')", "could not start no-such-tool"),
    ] {
        let status = pairing_status(backend, guidance);
        assert!(status.contains("not-exercised") && status.contains(failure), "{status}");
    }
    let recall = "params.prompt?.slice(0, 40)";
    for (backend, addition) in
        [("programs.spawnSync('false')", guidance), ("programs.spawnSync('no-such-tool')", recall)]
    {
        let status = pairing_status(backend, addition);
        assert!(status.contains(r#""passed""#), "{status}");
    }
}

#[test]
fn a_service_ends_when_ctxcheck_is_killed() {
    // The service never becomes ready. A child of it holds a connection for as long as it lives.
    let witness = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = witness.local_addr().unwrap().port();
    let script = format!(r#"require("net").connect({port}, "127.0.0.1")"#);
    let settings =
        format!(r#"services.db.command = ['sh', '-c', 'node -e "$0"; exit', '{script}']"#);
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("db.toml"), settings).unwrap();

    let mut ctxcheck = Command::new(env!("CARGO_BIN_EXE_ctxcheck"))
        .args(["run", "builtin:legacy", "--jobs", "1", "--config", "db.toml"])
        .current_dir(&folder)
        .env("TMPDIR", folder.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    witness.set_nonblocking(true).unwrap();
    let mut connection = loop {
        assert_eq!(ctxcheck.try_wait().unwrap(), None, "the service never started");
        match witness.accept() {
            Ok((connection, _)) => break connection,
            Err(_) => std::thread::sleep(Duration::from_millis(20)),
        }
    };
    ctxcheck.kill().unwrap();
    ctxcheck.wait().unwrap();

    connection.set_nonblocking(false).unwrap();
    connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    assert_eq!(connection.read(&mut [0]).expect("the service lives on"), 0);
}
