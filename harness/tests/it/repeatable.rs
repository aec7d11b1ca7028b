//! The same seed gives the same traces and the same corpus. `ROUNDS=20` repeats each run more often
//! than CI does.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ctxcheck::check::{self, Watcher};
use ctxcheck::contract::HostId;
use ctxcheck::scenario::Scenario;
use ctxcheck::trace::Trace;
use regex::Regex;

use crate::mutant::ENGINES;
use crate::subject::Subject;
use crate::user::Folder;

const SCENARIOS: [&str; 5] = [
    "commit/overlapping-retries",
    "commit/retry-after-crash",
    "faults/commit",
    "time/overlapping-work",
    "time/slow-model",
];

/// The events of each scenario, without the real times, the ports and the scratch folder's name.
#[derive(Default)]
struct Events(Mutex<BTreeMap<String, Vec<String>>>);

impl Watcher for Events {
    fn played(&self, scenario: &Scenario, trace: &Trace) {
        let real = Regex::new(r"elapsed: [^,]+|ctxcheck-\w{6}|127\.0\.0\.1:\d+").unwrap();
        let events = trace.events.iter().map(|it| format!("{it:?}"));
        let events = events.filter(|it| !it.contains("LoopBlocked"));
        let events = events.map(|it| real.replace_all(&it, "").into_owned());
        self.0.lock().unwrap().insert(scenario.name.clone(), events.collect());
    }
}

fn play(engine: &str) -> BTreeMap<String, Vec<String>> {
    let mut plan = Subject::find(&format!("builtin:{engine}")).plan;
    plan.hosts = vec![HostId::V2026_9];
    plan.groups.iter_mut().for_each(|group| group.retain(|it| SCENARIOS.contains(&&*it.name)));
    let events = Events::default();
    check::run(&plan, &events).unwrap();
    events.0.into_inner().unwrap()
}

/// The files of the corpus that a short search saves. Each is named after its content.
fn search(engine: &str) -> Vec<String> {
    let folder = Folder::empty();
    let options = "--seed 1 --jobs 1 --cases 15 --host 2026.9 --corpus corpus";
    folder.ctxcheck(&format!("fuzz builtin:{engine} {options}")).exits(0);
    folder.files().into_iter().filter(|file| file.starts_with("corpus")).collect()
}

fn rounds() -> u32 {
    std::env::var("ROUNDS").map_or(2, |it| it.parse().unwrap())
}

#[test]
fn the_reference_engines_give_the_same_corpus_each_time() {
    for engine in ENGINES {
        let first = search(engine);
        assert!(first.len() > 5, "{engine} saved only {first:?}");
        for round in 1..rounds() {
            assert_eq!(first, search(engine), "{engine}, round {round}");
        }
    }
}

#[test]
fn the_reference_engines_give_the_same_traces_each_time() {
    for engine in ENGINES {
        let first = play(engine);
        assert_eq!(first.keys().collect::<Vec<_>>(), SCENARIOS);
        for round in 1..rounds() {
            for (scenario, events) in play(engine) {
                for (old, new) in first[&scenario].iter().zip(&events) {
                    assert_eq!(old, new, "{engine} in {scenario}, round {round}");
                }
                assert_eq!(first[&scenario].len(), events.len(), "{engine} in {scenario}");
            }
        }
    }
}
