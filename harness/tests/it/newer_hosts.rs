//! A plugin that needs a newer release than every profile.

use crate::hosts_in_a_run::{FIRST_TURN, finding, with_range};
use crate::load_errors::BAD_COMMIT;
use crate::user::{Folder, Ran};

const NEWER: &str = ">=2099.3.1";

fn run(folder: &Folder) -> Ran {
    folder.ctxcheck(&format!("run . --format json {FIRST_TURN}"))
}

#[test]
fn it_is_played_on_the_newest_profile() {
    for (range, version) in
        [(NEWER, "2099.3.1"), (">2099.3.1 <2099.4.0", "2099.3.2"), ("2099.3", "2099.3.1")]
    {
        let note = format!("OpenClaw {version} is newer than every profile");
        run(&with_range(range, &[])).exits(0).says(&note);
    }
    assert_eq!(run(&with_range(NEWER, &[BAD_COMMIT])).exits(1).alarms(), ["commit/bad-status"]);
}

#[test]
fn a_name_that_we_do_not_know_leaves_the_run_incomplete() {
    for code in [
        ("top", "import { novel } from 'openclaw/plugin-sdk/core';"),
        ("top", "import { novel } from 'openclaw/plugin-sdk/novel'; novel();"),
        ("register", "api.on('novel', () => {});"),
        ("register", "api.runtime.novel.open();"),
        ("assemble", "await api.runtime.llm.novel();"),
    ] {
        let ran =
            run(&with_range(NEWER, &[code])).exits(3).says("novel").says("install an OpenClaw");
        assert_eq!(ran.alarms(), [""; 0], "{code:?}");
    }
    let registers = ("register", "api.registerNovel({});");
    assert_eq!(run(&with_range(NEWER, &[registers, BAD_COMMIT])).alarms(), ["commit/bad-status"]);
    assert_eq!(run(&Folder::with_engine(&[registers])).alarms()[0], "activation/load-failed");
}

#[test]
fn a_removal_that_release_notes_announce_is_advice_until_the_range_needs_that_release() {
    for import in [
        "import 'openclaw/plugin-sdk/config-runtime';",
        "import { loadSessionStore } from 'openclaw/plugin-sdk/session-store-runtime';",
    ] {
        let on = |range| run(&with_range(range, &[("top", import)]));
        let advised = on(">=2026.9.6").exits(0).says("read, not observed").json();
        assert_eq!(finding(&advised, "activation/sdk-removed")["level"], "advice");
        assert!(!on(">=2026.9.6 <2026.10.0").exits(0).out.contains("not observed"));
        let refused = on(NEWER).exits(1).says("read, not observed");
        assert_eq!(refused.alarms(), ["activation/load-failed"]);
    }
}
