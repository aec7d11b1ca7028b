//! The life of a declared service.

use std::io::Read;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

#[test]
fn a_service_ends_when_ctxcheck_is_killed() {
    // The service never becomes ready. A child of it holds a connection for as long as it lives.
    let witness = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = witness.local_addr().unwrap().port();
    let script = format!(r#"require("net").connect({port}, "127.0.0.1")"#);
    let settings = format!(
        r#"services.db.command = ['sh', '-c', 'node -e "$0"; exit', '{script}']
        network.allow = ['localhost:{port}']"#
    );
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
