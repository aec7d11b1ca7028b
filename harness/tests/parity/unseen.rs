//! With `PARITY_HOST`: a release is handled without its profile, if it is installed beside the plugin.

use std::fs;
use std::path::Path;

use ctxcheck::check::{self, Plan, Report, Verdict};
use ctxcheck::config::Config;
use ctxcheck::contract::HostId;
use ctxcheck::engine::Target;
use ctxcheck::host::{Setup, real};
use serde_json::json;

use crate::cases::ROOT;

/// Checks an engine that requires the installed release and uses one of its new names, as if the
/// release before it were the newest with a profile.
fn check(installed: &Path, commit: &str) -> (HostId, Report) {
    let host = real::identify(installed).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let (template, at) =
        (format!("{ROOT}/harness/tests/plugins/template"), |it| folder.path().join(it));
    let code =
        fs::read_to_string(format!("{template}/index.js")).unwrap().replace("/*commit*/", commit);
    fs::write(at("index.js"), code.replace("/*register*/", "api.lifecycle.onDispose(() => {});"))
        .unwrap();
    fs::copy(format!("{template}/openclaw.plugin.json"), at("openclaw.plugin.json")).unwrap();
    let range = format!(">={}", host.release().version());
    let openclaw = json!({ "extensions": ["./index.js"], "compat": { "pluginApi": range } });
    fs::write(at("package.json"), json!({ "type": "module", "openclaw": openclaw }).to_string())
        .unwrap();
    fs::create_dir(at("node_modules")).unwrap();
    let package = installed.join("node_modules/openclaw").canonicalize().unwrap();
    std::os::unix::fs::symlink(package, at("node_modules/openclaw")).unwrap();

    let earlier = host.parent().unwrap();
    let target = Target::find_up_to(folder.path().to_str().unwrap(), earlier.release()).unwrap();
    let mut plan = Plan::new(Setup::new(target, Config::default()));
    plan.groups.iter_mut().for_each(|group| group.retain(|it| it.suite() == Some("commit")));
    (earlier, check::run(&plan, &()).unwrap())
}

#[test]
#[ignore = "needs PARITY_HOST"]
fn a_release_without_a_profile_passes_a_sound_engine_and_fails_a_faulty_one() {
    let installed = std::env::var_os("PARITY_HOST").unwrap();
    let (earlier, sound) = check(installed.as_ref(), "");
    assert_eq!(sound.verdict(), Verdict::Pass, "{:?} {:?}", sound.shortfalls(), sound.notes);
    assert_eq!(sound.hosts, [earlier]);
    assert!(sound.loading.iter().all(|judge| judge.installed), "{:?}", sound.notes);

    let (_, faulty) = check(installed.as_ref(), "return { status: 'ok' };");
    let failing = faulty.findings.iter().filter(|it| faulty.fails(it));
    assert_eq!(Vec::from_iter(failing.map(|it| it.rule.id)), ["commit/bad-status"]);
}
