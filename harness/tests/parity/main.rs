//! Holds the modelled hosts to recordings of the real ones.
//!
//! With `PARITY_HOST` set to an installed OpenClaw, that host plays its profile's cases in place of
//! the model, and insta keeps the recordings. `PARITY_CASES` names the cases to play, if not all,
//! and `PARITY_OUTPUT` shows what the gateway and the plugin print.

mod api;
mod cases;
mod compare;
mod installs;
mod outline;
mod unseen;

use std::path::{Path, PathBuf};

use ctxcheck::contract::HostId;
use ctxcheck::host::real;
use insta::Snapshot;

use self::cases::{ParityCase, Player, ROOT};

fn folder(id: HostId) -> PathBuf {
    [ROOT, "releases", id.name()].iter().collect()
}

fn recordings(id: HostId) -> PathBuf {
    folder(id).join("recordings")
}

fn recording_path(id: HostId, case: &ParityCase) -> PathBuf {
    recordings(id).join(format!("{}.snap", case.name))
}

fn recording(id: HostId, case: &ParityCase) -> String {
    let path = recording_path(id, case);
    compare::text(&Snapshot::from_file(&path).unwrap_or_else(|error| panic!("{path:?}: {error}")))
}

/// Whether the snapshot holds. insta says how it does not.
fn holds(folder: PathBuf, name: &str, text: &str) -> bool {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.set_comparator(Box::new(compare::Near));
    let check =
        std::panic::AssertUnwindSafe(|| settings.bind(|| insta::assert_snapshot!(name, text)));
    std::panic::catch_unwind(check).is_ok()
}

/// The cases in which the player differs from the recordings of `id`, and how.
fn differences(cases: &[ParityCase], id: HostId, player: Player) -> Vec<(String, String)> {
    let mut found = Vec::new();
    player.play(cases, |case, played| {
        found.push((case.name.clone(), compare::difference(&recording(id, case), &played)));
    });
    found.retain(|(_, difference)| !difference.is_empty());
    found
}

fn check_real_host(dir: &Path) {
    let id = real::identify(dir).unwrap();
    let wanted = std::env::var("PARITY_CASES").unwrap_or_default();
    let mut cases = cases::of(id);
    cases.retain(|case| wanted.is_empty() || wanted.split(' ').any(|name| name == case.name));
    assert!(!cases.is_empty(), "PARITY_CASES names no case of {id}");
    let mut drifted = Vec::new();
    Player::Real(dir).play(&cases, |case, played| {
        drifted.extend((!holds(recordings(id), &case.name, &played)).then(|| case.name.clone()));
    });
    assert!(drifted.is_empty(), "the real host left its recordings in {drifted:?}");
}

fn check_model(id: HostId) {
    let cases = cases::of(id);
    let found = differences(&cases, id, Player::Model(id));
    let listing: String = found.iter().map(|(name, lines)| format!("{name}:\n{lines}\n")).collect();
    let listing =
        format!("{} of {} cases agree.\n\n{listing}", cases.len() - found.len(), cases.len());
    assert!(holds(folder(id), "differences", &listing), "the model differs in a new way");
    // The published figure is the floor, so accepting a longer snapshot is not enough to lower it.
    let page = std::fs::read_to_string(format!("{ROOT}/docs/real-host.md")).unwrap();
    let version = id.release().version();
    let row = format!("| {version} | {} | {} |", cases.len(), cases.len() - found.len());
    assert!(page.contains(&row), "the table in docs/real-host.md lacks the row {row}");
    for (name, _) in found {
        assert!(page.contains(&format!("`{name}`")), "docs/real-host.md does not explain `{name}`");
    }
}

#[test]
fn hosts_play_as_recorded() {
    if let Some(dir) = std::env::var_os("PARITY_HOST") {
        return check_real_host(dir.as_ref());
    }
    std::thread::scope(|threads| {
        for id in HostId::shipped() {
            threads.spawn(move || check_model(id));
        }
    });
}

#[test]
fn a_model_that_behaves_otherwise_fails() {
    let id = HostId::V2026_9;
    let mut cases = cases::of(id);
    cases.retain(|case| ["later-turns", "no-commit-turn"].contains(&case.name.as_str()));
    let failing =
        |player| Vec::from_iter(differences(&cases, id, player).into_iter().map(|(name, _)| name));
    assert_eq!(failing(Player::Model(id)), [""; 0]);
    assert_eq!(failing(Player::FeedingModel), ["no-commit-turn"]);
    assert!(failing(Player::Model(HostId::Contract)).contains(&"later-turns".into()));
}
