//! Every faulty engine must be caught by the rule that it names, and every sound one must pass.
//!
//! Each engine is a test of its own: `cargo test --test sweep mutant::always-committed`.
//! `CACHED=1` judges recorded traces instead, and `PLUGINS` adds folders to record and judge.

mod cached;
mod excuses;
#[path = "../it/mutant.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod mutant;
#[path = "../it/subject.rs"]
mod subject;

use std::process::ExitCode;
use std::{env, fmt};

use ctxcheck::check::{Finding, Sighting, Verdict};
use ctxcheck::config::Level;
use ctxcheck::contract::HostId;
use libtest_mimic::{Arguments, Trial};
use mutant::Mutant;
use subject::Subject;

type Check = fn(&Mutant);

/// A finding of a run, or a violation in a recorded trace.
struct Seen {
    rule: &'static str,
    level: Level,
    details: String,
}

fn main() -> ExitCode {
    let mut groups: Vec<(&str, Vec<Mutant>, Check)> = vec![
        ("variant", Mutant::variants(), check_variant),
        ("mutant", Mutant::all(), check_caught),
        ("reported", Mutant::reported(), check_caught),
        ("blind", Mutant::blind(), check_caught),
        ("memory-bug", Mutant::memory_bugs(), check_caught),
    ];
    if !is_cached() {
        groups.push(("with-missing-program", Mutant::all(), excuses::check_missing_program));
        groups.push(("with-blocked-requests", Mutant::all(), excuses::check_blocked_requests));
    }
    let mut trials = Vec::new();
    for name in mutant::ENGINES.into_iter().chain(["legacy"]) {
        trials.push(trial(format!("engine::{name}"), move || check_reference_engine(name)));
    }
    for name in ["chapters", "ledger"] {
        trials.push(trial(format!("engine::{name}"), move || check_independent_engine(name)));
    }
    for (group, mutants, check) in groups {
        for mutant in mutants {
            let (name, is_missed) = (format!("{group}::{}", mutant.name), mutant.missed.is_some());
            trials.push(trial(name, move || check(&mutant)).with_ignored_flag(is_missed));
        }
    }
    for folder in env::var_os("PLUGINS").iter().flat_map(env::split_paths) {
        let name = folder.file_name().unwrap().to_string_lossy().into_owned();
        trials.push(trial(format!("plugin::{name}"), move || check_folder(&name, &folder)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn is_cached() -> bool {
    env::var_os("CACHED").is_some()
}

fn trial(name: String, check: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        check();
        Ok(())
    })
}

impl From<&Finding> for Seen {
    fn from(Finding { rule, level, cause, scenario, hosts, message, .. }: &Finding) -> Self {
        let details = format!("({cause}) in {scenario} on {hosts:?}: {message}");
        Self { rule: rule.id, level: *level, details }
    }
}

impl From<&Sighting> for Seen {
    fn from(Sighting { violation: it, scenario, trace, .. }: &Sighting) -> Self {
        let details =
            format!("({}) in {} on {}: {}", it.cause, scenario.name, trace.host, it.message);
        Self { rule: it.rule.id, level: it.level, details }
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} {}", self.level, self.rule, self.details)
    }
}

/// Returns what was found, and why the run is incomplete if it is.
fn examine(name: &str, subject: &Subject) -> (Vec<Seen>, Option<String>) {
    if is_cached() {
        return (cached::judge(name, &subject.plan), None);
    }
    let report = subject.run();
    let is_incomplete = report.verdict() == Verdict::Incomplete;
    let shortfalls = is_incomplete.then(|| format!("{:?}", report.shortfalls()));
    (report.findings.iter().map(Seen::from).collect(), shortfalls)
}

fn check_caught(mutant: &Mutant) {
    let rule = mutant.rule.as_deref().expect("a mutant names the rule that catches it");
    let (seen, _) = examine(&mutant.name, &Subject::built(mutant, mutant.build()));
    let least = if mutant.advice { Level::Advice } else { Level::Warning };
    let shows = |id, least| seen.iter().any(|it| it.rule == id && it.level <= least);
    let found: Vec<_> = seen.iter().map(Seen::to_string).collect();
    assert!(shows(rule, least), "{rule} is not among {found:#?}");
    assert!(
        mutant.rules().all(|id| shows(id, Level::Advice)),
        "{:?} are not all among {found:#?}",
        mutant.also
    );
}

fn check_variant(variant: &Mutant) {
    let subject = Subject::built(variant, variant.build());
    assert_sound(&variant.name, &subject, |it| it.level < Level::Advice);
}

fn check_reference_engine(name: &str) {
    let mut subject = Subject::find(&format!("builtin:{name}"));
    let is_old = |host: &HostId| host.release() < HostId::V2026_7.release();
    let is_declared = |host: &HostId| !is_old(host) || matches!(name, "owning" | "legacy");
    subject.plan.hosts = HostId::ALL.into_iter().filter(is_declared).collect();
    // That engine is a sliding window by design, and is told so.
    let is_told = |it: &Seen| (it.rule, it.level) == ("history/sliding-window", Level::Advice);
    assert_sound(name, &subject, |it| !(name == "retrieval" && is_told(it)));
}

fn check_independent_engine(name: &str) {
    check_folder(name, &mutant::engines_folder().join("../tests/independent").join(name));
}

fn check_folder(name: &str, folder: &std::path::Path) {
    let mut subject = Subject::find(folder.to_str().unwrap());
    subject.plan.hosts = vec![HostId::V2026_9];
    assert_sound(name, &subject, |it| it.level < Level::Advice);
}

/// A busy machine can make any engine slow, so that is no alarm.
fn assert_sound(name: &str, subject: &Subject, is_alarm: impl Fn(&Seen) -> bool) {
    let (seen, shortfalls) = examine(name, subject);
    let alarms = seen.iter().filter(|it| is_alarm(it) && it.rule != "lifecycle/slow");
    assert_eq!(alarms.map(Seen::to_string).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(shortfalls, None);
}
