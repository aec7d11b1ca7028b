//! What a run plays beyond its plan, because of how the plugin loads.

use super::{Plan, Stage, workers};
use crate::contract::HostId;
use crate::scenario::Scenario;

/// The shortest scenario that loads the plugin.
pub(super) const LOADING_SCENARIO: &str = "activation/first-turn";

/// The scenarios that one process plays, and its host.
pub(super) type Unit = (HostId, Vec<Scenario>);

/// Runs `play` while the installed OpenClaw is asked about the plugin. If it gets no engine, also
/// returns a scenario to play with that verdict, which makes it a finding.
pub(super) fn while_asking_installed<T>(
    plan: &Plan,
    play: impl FnOnce() -> T,
) -> (T, Option<Unit>) {
    let setup = &plan.setup;
    let is_wanted = |host: &HostId| plan.may_add_hosts || plan.hosts.contains(host);
    let host = setup
        .target
        .installed_host(&setup.config)
        .filter(|it| is_wanted(it) && setup.real_host.is_none());
    let Some(host) = host else { return (play(), None) };
    let ask = async || {
        tokio::select! {
            biased;
            () = plan.interrupt.raised() => false,
            is_refused = setup.target.is_refused_by_installed(&setup.config) => is_refused,
        }
    };
    let (played, is_refused) = std::thread::scope(|scope| {
        let asking = scope.spawn(|| workers::on_local_runtime(ask()));
        (play(), asking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    if !is_refused {
        return (played, None);
    }
    setup.target.await_installed();
    let planned = || plan.groups.iter().flatten();
    let scenario = planned().find(|it| it.name == LOADING_SCENARIO).or(planned().next());
    (played, scenario.map(|scenario| (host, vec![scenario.clone()])))
}

/// Returns the newest host that the plugin admits and gives an engine, apart from the plan's first. It
/// comes with the scenarios that it has yet to play.
pub(super) fn fall_back(plan: &Plan, played: &[Unit]) -> Option<(HostId, Vec<Unit>)> {
    if !plan.may_add_hosts || plan.setup.real_host.is_some() || plan.interrupt.is_raised() {
        return None;
    }
    let quiet = Plan { setup: plan.setup.unobserved(), ..plan.clone() };
    let mut others =
        plan.setup.target.admitted_hosts().into_iter().filter(|it| *it != plan.hosts[0]);
    let host = others.find(|host| workers::on_local_runtime(gives_engine(&quiet, *host)))?;

    let done = played.iter().filter(|(on, _)| *on == host).flat_map(|(_, group)| group);
    let done: Vec<&String> = done.map(|scenario| &scenario.name).collect();
    let mut units = Plan { hosts: vec![host], ..quiet }.units();
    units.retain_mut(|(_, group)| {
        group.retain(|scenario| !done.contains(&&scenario.name));
        !group.is_empty()
    });
    Some((host, units))
}

async fn gives_engine(plan: &Plan, host: HostId) -> bool {
    let Ok(mut stage) = Stage::open(plan, host).await else { return false };
    let trace = stage.host.play(&Scenario::new("loading", Vec::new())).await;
    stage.close().await;
    trace.is_ok_and(|trace| trace.loaded.has_engine())
}
