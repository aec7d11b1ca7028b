//! The reference engines, apart from the rules.

use std::process::Command;

use ctxcheck::engine::Target;

use crate::mutant::{ENGINES, engines_folder};

/// OpenClaw 2026.9 loads only what is in a plugin's own folder.
#[test]
fn a_built_in_engine_gets_its_own_copy_of_the_shared_library() {
    for name in ENGINES {
        let in_repository = engines_folder().join(name).join("lib");
        assert_eq!(in_repository.read_link().unwrap(), std::path::Path::new("../lib"));

        let target = Target::find(&format!("builtin:{name}")).unwrap();
        let unpacked = target.root().unwrap().join("lib");
        assert!(!unpacked.is_symlink() && unpacked.join("messages.js").is_file(), "{name}");
    }
}

#[test]
fn their_own_tests_pass() {
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/engines/engines.test.mjs");
    let ran = Command::new("node").arg(tests).output().unwrap();
    let said = [ran.stdout, ran.stderr].concat();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&said));
}
