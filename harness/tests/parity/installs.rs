//! What `--real-host` makes of a folder, before any gateway starts.

use std::fs;
use std::path::Path;

use ctxcheck::check::on_local_runtime;
use ctxcheck::config::Config;
use ctxcheck::contract::HostId;
use ctxcheck::engine::{DriverError, Target};
use ctxcheck::host::{Setup, real};
use serde_json::json;
use tempfile::TempDir;

use crate::cases::probe;

/// A project whose `node_modules` holds the shell of an OpenClaw.
fn project(version: &str, node: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("node_modules/openclaw");
    fs::create_dir_all(root.join("dist")).unwrap();
    fs::write(root.join("openclaw.mjs"), "").unwrap();
    let package = json!({ "name": "openclaw", "version": version, "engines": { "node": node } });
    fs::write(root.join("package.json"), package.to_string()).unwrap();
    fs::write(folder.path().join("package.json"), r#"{ "name": "mine" }"#).unwrap();
    folder
}

#[track_caller]
fn assert_refused(target: Target, dir: &Path, words: &str) {
    let setup = Setup::new(target, Config::default());
    match on_local_runtime(async { real::open(&setup, dir).await.err() }) {
        Some(DriverError::Setup(said)) => assert!(said.contains(words), "{said}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_release_gets_its_nearest_profile_from_the_package_or_the_project() {
    for (version, id) in [
        ("2026.3.7", HostId::V2026_3),
        ("2026.6.10", HostId::V2026_5),
        ("2026.7.1", HostId::V2026_7),
        ("2026.8.1-beta.2", HostId::V2026_8),
        ("2099.10.1", HostId::ALL[0]),
    ] {
        let folder = project(version, "");
        assert_eq!(real::identify(folder.path()).unwrap(), id);
        assert_eq!(real::identify(&folder.path().join("node_modules/openclaw")).unwrap(), id);
    }
}

#[test]
fn what_cannot_be_run_is_refused_with_its_cause() {
    let empty = tempfile::tempdir().unwrap();
    assert_refused(probe(), empty.path(), "no OpenClaw is installed there");
    assert_refused(probe(), &empty.path().join("absent"), "there is no such folder");
    assert_refused(probe(), project("2026.2.1", "").path(), "context engines came with 2026.3.7");

    let folder = project("2026.9.6", ">=999.0.0");
    assert_refused(probe(), folder.path(), "takes Node >=999.0.0");
    assert_refused(Target::find("builtin:legacy").unwrap(), folder.path(), "needs a plugin");
    fs::remove_dir(folder.path().join("node_modules/openclaw/dist")).unwrap();
    assert_refused(probe(), folder.path(), "Install it again");
}
