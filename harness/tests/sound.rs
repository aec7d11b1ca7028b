//! Every built-in scenario on every engine that is known to be sound.

#[path = "it/mutant.rs"]
#[allow(dead_code, reason = "shared with the other tests")]
mod mutant;
#[path = "it/subject.rs"]
mod subject;

use ctxcheck::check::Verdict;
use ctxcheck::config::Level;
use ctxcheck::contract::HostId;
use mutant::Mutant;
use subject::Subject;

/// What a run finds at or above a level. A busy machine can make any engine slow.
fn alarms(name: &str, subject: &Subject, least: Level) -> Vec<String> {
    let report = subject.run();
    let raised =
        report.findings.iter().filter(|it| it.level <= least && it.rule.id != "lifecycle/slow");
    let mut alarms: Vec<String> = raised
        .map(|it| {
            format!("{name}: {} in {} on {:?}: {}", it.rule.id, it.scenario, it.hosts, it.message)
        })
        .collect();
    alarms
        .extend((report.verdict() == Verdict::Incomplete).then(|| format!("{name} is incomplete")));
    alarms.iter().for_each(|alarm| eprintln!("{alarm}"));
    alarms
}

#[test]
fn variants_get_no_error_or_warning() {
    let variants = Mutant::variants();
    let raised = variants
        .iter()
        .flat_map(|it| alarms(&it.name, &Subject::built(it, it.build()), Level::Warning));
    assert_eq!(raised.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn reference_engines_trip_nothing_on_any_host_that_they_declare() {
    let raised = mutant::ENGINES.into_iter().chain(["legacy"]).flat_map(|name| {
        let mut subject = Subject::find(&format!("builtin:{name}"));
        let is_declared = |host: &HostId| {
            !matches!(host, HostId::V2026_3 | HostId::V2026_5)
                || matches!(name, "owning" | "legacy")
        };
        subject.plan.hosts = HostId::ALL.into_iter().filter(is_declared).collect();
        let mut alarms = alarms(name, &subject, Level::Advice);
        // It is a sliding window by design, and is told so.
        alarms.retain(|it| !it.starts_with("retrieval: history/sliding-window"));
        alarms
    });
    assert_eq!(raised.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_independent_engines_get_no_false_alarm() {
    for name in ["chapters", "ledger"] {
        let folder = mutant::engines_folder().join("../tests/independent").join(name);
        let mut subject = Subject::find(folder.to_str().unwrap());
        subject.plan.hosts = vec![HostId::V2026_9];
        assert_eq!(alarms(name, &subject, Level::Warning), [""; 0]);
    }
}
