//! Every faulty engine must be caught by the rule that it names, and every sound one must pass.
//!
//! Each engine is a test of its own: `cargo test --test sweep mutant::always-committed`.

mod excuses;
#[path = "../it/mutant.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod mutant;
#[path = "../it/subject.rs"]
mod subject;

use std::process::ExitCode;

use ctxcheck::check::{Finding, Verdict};
use ctxcheck::config::Level;
use ctxcheck::contract::HostId;
use libtest_mimic::{Arguments, Trial};
use mutant::Mutant;
use subject::Subject;

type Check = fn(&Mutant);

fn main() -> ExitCode {
    let groups: [(&str, Vec<Mutant>, Check); 6] = [
        ("variant", Mutant::variants(), check_variant),
        ("mutant", Mutant::all(), check_caught),
        ("reported", Mutant::reported(), check_caught),
        ("memory-bug", Mutant::memory_bugs(), check_caught),
        ("with-missing-program", Mutant::all(), excuses::check_missing_program),
        ("with-blocked-requests", Mutant::all(), excuses::check_blocked_requests),
    ];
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
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: String, check: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        check();
        Ok(())
    })
}

fn describe(finding: &Finding) -> String {
    let Finding { rule, level, scenario, hosts, message, .. } = finding;
    format!("{level:?} {} in {scenario} on {hosts:?}: {message}", rule.id)
}

fn check_caught(mutant: &Mutant) {
    let rule = mutant.rule.as_deref().expect("a mutant names the rule that catches it");
    let findings = Subject::built(mutant, mutant.build()).run().findings;
    let least = if mutant.advice { Level::Advice } else { Level::Warning };
    let shows = |id, least| findings.iter().any(|it| it.rule.id == id && it.level <= least);
    let found: Vec<_> = findings.iter().map(describe).collect();
    assert!(shows(rule, least), "{rule} is not among {found:#?}");
    assert!(
        mutant.rules().all(|id| shows(id, Level::Advice)),
        "{:?} are not all among {found:#?}",
        mutant.also
    );
}

fn check_variant(variant: &Mutant) {
    assert_sound(&Subject::built(variant, variant.build()), |it| it.level < Level::Advice);
}

fn check_reference_engine(name: &str) {
    let mut subject = Subject::find(&format!("builtin:{name}"));
    let is_old = |host: &HostId| matches!(host, HostId::V2026_3 | HostId::V2026_5);
    let is_declared = |host: &HostId| !is_old(host) || matches!(name, "owning" | "legacy");
    subject.plan.hosts = HostId::ALL.into_iter().filter(is_declared).collect();
    // That engine is a sliding window by design, and is told so.
    assert_sound(&subject, |it| (name, it.rule.id) != ("retrieval", "history/sliding-window"));
}

fn check_independent_engine(name: &str) {
    let folder = mutant::engines_folder().join("../tests/independent").join(name);
    let mut subject = Subject::find(folder.to_str().unwrap());
    subject.plan.hosts = vec![HostId::V2026_9];
    assert_sound(&subject, |it| it.level < Level::Advice);
}

/// A busy machine can make any engine slow, so that is no alarm.
fn assert_sound(subject: &Subject, is_alarm: impl Fn(&Finding) -> bool) {
    let report = subject.run();
    let alarms = report.findings.iter().filter(|it| is_alarm(it) && it.rule.id != "lifecycle/slow");
    assert_eq!(alarms.map(describe).collect::<Vec<_>>(), [""; 0]);
    assert_ne!(report.verdict(), Verdict::Incomplete, "{:?}", report.shortfalls());
}
