//! A sound engine gets no false alarm, and its run is complete.

use std::path::Path;

use ctxcheck::check::Plan;
use ctxcheck::config::Level;
use ctxcheck::contract::{HostId, LEGACY};

use crate::mutant::{ENGINES, Mutant};
use crate::seen::{Seen, examine, list};
use crate::subject::Subject;

/// The engines that were written without sight of the rules.
pub const TEST_PLUGINS: [&str; 2] = ["chapters", "ledger"];

/// Returns each built-in engine with each host that it supports, the newest host first.
pub fn built_in_engines() -> impl Iterator<Item = (&'static str, HostId)> {
    HostId::ALL.into_iter().flat_map(|host| engines_on(host).map(move |name| (name, host)))
}

fn engines_on(host: HostId) -> impl Iterator<Item = &'static str> {
    let is_old = host.release() < HostId::V2026_7.release();
    ENGINES.into_iter().filter(move |name| !is_old || *name == "owning").chain([LEGACY])
}

pub fn check_variant(variant: &Mutant) {
    let subject = Subject::built(variant, variant.build());
    assert_sound(&variant.name, &subject.plan, |it| it.level < Level::Advice);
}

pub fn check_folder(name: &str, folder: &Path) {
    let plan = Subject::find(folder.to_str().unwrap()).plan;
    let plan = Plan { hosts: vec![HostId::V2026_9], ..plan };
    // These two summarise inside `assemble`, so a slow model does keep their users waiting.
    let is_true = |it: &Seen| {
        TEST_PLUGINS.contains(&name) && (it.rule, &*it.cause) == ("lifecycle/slow", "turn-waits")
    };
    assert_sound(name, &plan, |it| it.level < Level::Advice && !is_true(it));
}

/// A built-in engine must not even get advice.
pub fn check_built_in(name: &str, host: HostId) {
    let plan = Subject::find(&format!("builtin:{name}")).plan;
    // That engine is a sliding window by design, and is told so.
    let is_told = |it: &Seen| (it.rule, it.level) == ("history/sliding-window", Level::Advice);
    let is_alarm = |it: &Seen| !(it.may_come_from_load() || name == "retrieval" && is_told(it));
    assert_sound(&format!("{name}-{host}"), &Plan { hosts: vec![host], ..plan }, is_alarm);
}

fn assert_sound(name: &str, plan: &Plan, is_alarm: impl Fn(&Seen) -> bool) {
    let (mut seen, shortfalls) = examine(name, plan);
    seen.retain(is_alarm);
    assert!(seen.is_empty(), "false alarms:{}", list(&seen));
    assert_eq!(shortfalls, []);
}
