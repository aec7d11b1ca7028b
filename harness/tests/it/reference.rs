//! The reference engines, apart from the rules.

use std::process::Command;

#[test]
fn their_own_tests_pass() {
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/engines/engines.test.mjs");
    let ran = Command::new("node").arg(tests).output().unwrap();
    let said = [ran.stdout, ran.stderr].concat();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&said));
}
