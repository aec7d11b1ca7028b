//! Every faulty engine must get the finding that it names, and every sound one must pass.
//!
//! Each engine is a test of its own: `cargo test --test sweep mutant::always-committed`.
//! `docs/engines.md` lists the groups. `CACHED=1` judges recorded traces instead, and `PLUGINS` adds
//! folders to record and judge.

mod cached;
mod excuses;
mod faulty;
#[path = "../it/mutant.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod mutant;
mod search;
mod seen;
mod sound;
#[path = "../it/subject.rs"]
mod subject;

use std::env;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use mutant::{Mutant, Origin, SearchLength};

fn main() -> ExitCode {
    let (missed, caught): (Vec<_>, Vec<_>) =
        Mutant::all().into_iter().partition(|it| it.missed.is_some());
    let (searched, scripted): (Vec<_>, Vec<_>) =
        caught.into_iter().partition(|it| it.search.is_some());

    // The longest tests come first, so that no core is idle at the end.
    let mut trials = sound_engines();
    trials.extend(group("variant", &Mutant::variants(), sound::check_variant));
    trials.extend(group("mutant", &scripted, faulty::check_caught));
    if !cached::is_on() {
        let (short, long): (Vec<_>, Vec<_>) =
            searched.iter().partition(|it| it.search == Some(SearchLength::Short));
        trials.extend(group("search", short, search::check_found));
        trials.extend(group("long-search", long, search::check_found).map(on_request));
        trials.extend(group("quick", &scripted, faulty::check_caught_by_quick_run).map(on_request));

        let ours = Vec::from_iter(scripted.iter().filter(|it| it.origin == Some(Origin::Rules)));
        let by_rule = excuses::one_for_each_rule(&ours);
        trials.extend(group("missing-program", by_rule, excuses::check_missing_program));
        trials.extend(group("blocked", ours, excuses::check_blocked_requests));
    }
    trials.extend(group("missed", &missed, check_missed).map(on_request));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Fails, and prints what the rules see in the mutant.
fn check_missed(mutant: &Mutant) {
    match mutant.search {
        Some(_) => search::check_found(mutant),
        None => faulty::check_caught(mutant),
    }
}

fn sound_engines() -> Vec<Trial> {
    let mut trials = Vec::new();
    let ours = sound::TEST_PLUGINS.map(|name| ("engine", mutant::plugins_folder().join(name)));
    let named = env::var_os("PLUGINS");
    let named = named.iter().flat_map(env::split_paths).map(|folder| ("plugin", folder));
    for (group, folder) in ours.into_iter().chain(named) {
        let name = folder.file_name().unwrap().to_string_lossy().into_owned();
        trials.push(trial(format!("{group}::{name}"), move || sound::check_folder(&name, &folder)));
    }
    for (name, host) in sound::built_in_engines() {
        let check = move || sound::check_built_in(name, host);
        trials.push(trial(format!("engine::{name}::{host}"), check));
    }
    trials
}

fn group<'a>(
    name: &'a str,
    mutants: impl IntoIterator<Item = &'a Mutant>,
    check: fn(&Mutant),
) -> impl Iterator<Item = Trial> {
    let mutants = mutants.into_iter().cloned();
    mutants.map(move |mutant| trial(format!("{name}::{}", mutant.name), move || check(&mutant)))
}

fn trial(name: String, check: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        check();
        Ok(())
    })
}

fn on_request(trial: Trial) -> Trial {
    trial.with_ignored_flag(true)
}
