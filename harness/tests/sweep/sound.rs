//! A sound engine gets no false alarm, and its run is complete.

use std::path::Path;

use ctxcheck::catalogue;
use ctxcheck::check::{self, Plan};
use ctxcheck::config::Level;
use ctxcheck::contract::{HostId, LEGACY};
use ctxcheck::scenario::Scenario;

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

pub fn check_every_scenario(name: &str, host: HostId) {
    assert_built_in_is_sound(name, host, plan_of(name));
}

/// Plays what a default run would play on the host: everything on the newest, and on the others the
/// sample that covers how hosts differ. The rest depends on the engine's design or on the host, but
/// hardly on both, so the engines divide it. Each scenario is still played with every engine, and on
/// every host.
pub fn check_usual_share(name: &str, host: HostId) {
    let plan = Plan { hosts: HostId::ALL.into(), samples_other_hosts: true, ..plan_of(name) };
    let units = plan.units().into_iter().filter(|(on, _)| *on == host);
    let by_default = Vec::from_iter(units.flat_map(|(_, group)| group).map(|it| it.name));

    let engines = Vec::from_iter(engines_on(host));
    let shares = catalogue::fixed(false).into_iter().zip(engines.into_iter().cycle());
    let of_others = Vec::from_iter(shares.filter(|(_, to)| *to != name).map(|(it, _)| it.name));

    let is_played = |it: &Scenario| by_default.contains(&it.name) || !of_others.contains(&it.name);
    let groups = check::groups(plan.groups.concat().into_iter().filter(is_played).collect());
    assert_built_in_is_sound(name, host, Plan { groups, ..plan });
}

fn plan_of(name: &str) -> Plan {
    Subject::find(&format!("builtin:{name}")).plan
}

/// A built-in engine must not even get advice.
fn assert_built_in_is_sound(name: &str, host: HostId, plan: Plan) {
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
