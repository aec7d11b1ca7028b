//! Saves the scenario that shows a change, and returns the command that plays it on both builds.

use sha2::{Digest, Sha256};

use super::ConfirmedDifference;
use crate::atomic;
use crate::diff::build::Builds;
use crate::scenario::{Provenance, Scenario};

/// Returns the file, if it could be written, and the command.
pub(super) fn save(
    builds: &Builds,
    shown: &ConfirmedDifference,
    title: &str,
) -> (Option<String>, String) {
    let (session, host) = (&shown.session, shown.session.host);
    // Only a saved finding can name the scenarios that must be played first.
    let provenance = (!session.forerunners().is_empty()).then(|| Provenance {
        rule: "diff".into(),
        cause: title.into(),
        hosts: vec![host],
        target: None,
        config: Vec::new(),
        after: session.forerunners().to_vec(),
    });
    let text = Scenario {
        name: String::new(),
        about: format!("`ctxcheck diff` found on {host} that {title}."),
        finding: provenance,
        seed: builds.new.is_repeatable().then_some(shown.new.trace.script.seed),
        ..session.scenario().clone()
    }
    .to_yaml();
    let name = format!("change-{}.yaml", hex::encode(&Sha256::digest(&text)[..4]));
    let path = builds.folder.join("changes").join(name);
    let saved = atomic::write(&path, &text).ok().map(|()| path.display().to_string());

    let mut words = Vec::from_iter(builds.command.iter().map(String::as_str));
    words.extend(match &saved {
        Some(path) => ["--suite", path],
        None => ["--scenario", &session.scenario().name],
    });
    words.extend(["--host", host.name(), "--search-time", "0", "--upgrade-time", "0"]);
    let replay = shlex::Quoter::new().allow_nul(true).join(words).expect("any text can be quoted");
    (saved, replay)
}
