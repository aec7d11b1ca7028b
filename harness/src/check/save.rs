//! Saving a finding as a scenario, and the command that replays it.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{Excerpt, Finding, Origin};
use crate::atomic;
use crate::host::Setup;
use crate::scenario::script::Script;
use crate::scenario::{Provenance, Scenario};

/// Saves the finding if `origin` has a folder for findings. Returns the command that replays it.
pub(super) fn save(
    setup: &Setup,
    origin: &Origin,
    finding: &mut Finding,
    after: Vec<Scenario>,
) -> String {
    let host = finding.trace.host;
    let provenance = Provenance {
        rule: finding.rule.id.into(),
        cause: finding.cause.clone(),
        hosts: vec![host],
        // An `--exec` command is not saved, since a file must never be able to start a command.
        target: (!origin.exec).then(|| origin.target.clone()),
        config: origin.config.clone(),
        after,
    };
    let case = Scenario { finding: Some(provenance), ..finding.case.clone() };
    let text = case.to_yaml();
    let path = origin.findings.as_ref().map(|folder| folder.join(file_name(origin, finding)));
    let path = path.map(|path| path_keeping_shorter_case(path, &case));
    let saved = path.filter(|path| atomic::write(path, &text).is_ok());
    let saved = saved.map(|path| path.display().to_string());
    // A generated scenario has no source file, so the finding points at the saved file.
    if let (None, Some(path), Some(event)) = (&finding.step, &saved, finding.event) {
        let source = Scenario::parse(&text, path, "").ok().and_then(|read| read.source);
        finding.step = source.and_then(|source| Excerpt::of(&source, &finding.trace.events[event]));
    }
    let source = finding.case.source.as_ref().map(|source| &source.path);

    let mut words = vec!["ctxcheck"];
    match saved.as_ref().or(source.filter(|_| finding.case.finding.is_some())) {
        Some(path) => words.extend(["replay", path]),
        None => {
            words.push("run");
            words.extend((!origin.exec).then_some(origin.target.as_str()));
            words.extend(origin.config.iter().flat_map(|file| ["--config", file]));
            words.extend(
                source
                    .filter(|path| Path::new(path).is_file())
                    .into_iter()
                    .flat_map(|path| ["--suite", path]),
            );
            words.extend([
                "--scenario",
                &finding.scenario,
                "--host",
                host.name(),
                "--rule",
                finding.rule.id,
            ]);
        }
    }
    words.extend(origin.exec.then_some(["--exec", &origin.target]).into_iter().flatten());
    let real_host = setup.real_host.as_ref().map(|folder| folder.to_string_lossy());
    words.extend(real_host.iter().flat_map(|folder| ["--real-host", folder]));
    shlex::Quoter::new().allow_nul(true).join(words).expect("any text can be quoted")
}

/// Returns `path`, or a path beside it if it holds a shorter case. The longer one is saved too,
/// since only it is known to show the fault in the engine as it is now.
fn path_keeping_shorter_case(path: PathBuf, case: &Scenario) -> PathBuf {
    let is_shorter = |old| std::iter::zip(lengths(old), lengths(case.clone())).any(|(a, b)| a < b);
    if !Scenario::read(&path).is_ok_and(is_shorter) {
        return path;
    }
    let digest = hex::encode(&Sha256::digest(case.to_yaml())[..3]);
    path.with_extension(format!("{digest}.yaml"))
}

/// Returns how much of a saved case there is to read, and how much to play.
fn lengths(case: Scenario) -> [usize; 2] {
    case.with_forerunners().into_iter().fold([0, 0], |[written, played], scenario| {
        let steps = Scenario::new("", scenario.steps);
        let script = Script::new(&steps);
        [written + steps.to_yaml().len(), played + script.blocks.len() + script.acts.len()]
    })
}

/// Returns the name of a finding's file. A digest makes it unique among the causes of one rule, and
/// among runs that share a folder.
fn file_name(origin: &Origin, finding: &Finding) -> String {
    let digest = Sha256::digest(format!("{:?}", (&origin.target, &origin.config, &finding.cause)));
    format!("{}-{}.yaml", finding.rule.id.replace('/', "-"), hex::encode(&digest[..6]))
}
