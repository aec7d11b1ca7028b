//! Finds the lines that are likely to be wrong. It plays a finding again with probes, and compares
//! the call that failed with the earlier calls of the same method.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::{Candidate, CodePlace, Plan, Sighting, Stage, Suspicion};
use crate::config::Level;
use crate::contract::Method;
use crate::engine::probes::{Site, Trail};
use crate::engine::{DriverError, Probes};
use crate::rules::Violation;
use crate::scenario::Position;
use crate::trace::{Call, Event, Kind, Trace};

const MAX_CANDIDATES: usize = 3;
/// Probes slow a plugin down, and a finding is worth having without its line.
const TIME_LIMIT: Duration = Duration::from_secs(20);

/// Returns the candidates, the likeliest first. Advice gets none, so that a run without errors or
/// warnings plays nothing more. Nor does an exception, whose stack names its line.
pub(super) async fn candidates(plan: &Plan, sighting: &Sighting) -> Vec<Candidate> {
    let violation = &sighting.violation;
    let is_worth = violation.level < Level::Advice
        && violation.frames.is_empty()
        && !violation.is_timed
        && plan.setup.target.folder().is_some()
        && call_behind(&sighting.trace, violation).is_some_and(|it| it.returned().is_some());
    if !is_worth || !plan.finds_lines || plan.setup.inspect {
        return Vec::new();
    }
    let found = tokio::time::timeout(TIME_LIMIT, play_with_probes(plan, sighting)).await;
    found.ok().and_then(Result::ok).unwrap_or_default()
}

async fn play_with_probes(plan: &Plan, sighting: &Sighting) -> Result<Vec<Candidate>, DriverError> {
    let (probes, mut plan) = (Arc::new(Probes::for_trails()), plan.clone());
    plan.setup.probes = Some(probes.clone());
    let mut stage = Stage::open(&plan, sighting.trace.host).await?;
    for earlier in &sighting.after {
        stage.play(&plan, earlier).await?;
    }
    let played = stage.play(&plan, &sighting.scenario).await?;
    let trails = stage.host.coverage().await.unwrap_or_default().trails;
    stage.close().await;

    let same = played.sightings.iter().find(|it| it.violation.is_same_as(&sighting.violation));
    let Some(violation) = same.map(|it| &it.violation) else { return Ok(Vec::new()) };
    let Some(failing) = call_behind(&played.trace, violation) else { return Ok(Vec::new()) };
    let trail_of = |call: &Call| trails.iter().find(|trail| trail.call == call.id);
    // A rule reports its first violation, so only the earlier calls are known to have passed.
    let earlier = played.trace.calls().map(|(_, call)| call).take_while(|it| it.id != failing.id);
    let passing: Vec<_> =
        earlier.filter(|it| is_same_method(it, failing)).filter_map(trail_of).collect();
    let sites = probes.sites();
    let Some(mut trail) = trail_of(failing).cloned() else { return Ok(Vec::new()) };
    // An estimate is a number, which is not traced, and the other parts do not explain it.
    if violation.rule.id.starts_with("budget/estimate") {
        trail.returns = Vec::from_iter(trail.returns.pop());
    }
    let mut answer = failing.returned().into_iter().flat_map(|it| it.messages());
    let faulty = answer.position(|it| Some(it.id()) == violation.faulty_message);
    trail.returns.splice(..0, faulty.and_then(|position| *trail.messages.get(position)?));

    let mut candidates: Vec<Candidate> = Vec::new();
    for (site, reason) in rank(&trail, &passing, &sites) {
        let Some((file, line)) = probes.source_of(site) else { continue };
        let path = plan.setup.target.root().and_then(|root| file.strip_prefix(root).ok());
        // A bundle may hold the plugin's dependencies.
        let Some(path) = path.filter(|it| it.iter().all(|part| part != "node_modules")) else {
            continue;
        };
        let at = Position { line: line as usize, column: 1 };
        let place = CodePlace { path: path.display().to_string(), at };
        if candidates.len() < MAX_CANDIDATES && candidates.iter().all(|it| it.place != place) {
            candidates.push(Candidate { place, reason });
        }
    }
    Ok(candidates)
}

/// Orders the sites of the failing call by how likely each is to be the fault.
fn rank<'s>(
    failing: &Trail,
    passing: &[&Trail],
    sites: &'s HashMap<u32, Site>,
) -> Vec<(&'s Site, Suspicion)> {
    let passed: HashSet<u32> = passing.iter().flat_map(|it| &it.probes).copied().collect();
    let is_new = |probe: &&u32| !passing.is_empty() && !passed.contains(probe);
    let new = || failing.probes.iter().filter(is_new).filter_map(|probe| sites.get(probe));
    let returns = || failing.returns.iter().filter_map(|probe| sites.get(probe));

    // If passing calls left through the same `return`, a branch before it made the difference.
    let shared_return = failing.returns.first().filter(|probe| !is_new(probe));
    let before_return = shared_return
        .and_then(|probe| sites.get(probe))
        .and_then(|exit| new().find(|site| site.is_within_function_of(exit)));
    // A function that no passing call entered is only the effect of a branch in its caller.
    let entered: HashSet<_> =
        passed.iter().filter_map(|it| sites.get(it)).map(|it| (&it.file, it.function)).collect();
    let mut forks = new().filter(|site| entered.contains(&(&site.file, site.function)));

    let (branch, returned) = (|it| (it, Suspicion::Branch), |it| (it, Suspicion::Returned));
    let mut ranked = Vec::from_iter(before_return.map(branch));
    ranked.extend(returns().take(1).map(returned));
    ranked.extend(forks.next().map(branch));
    ranked.extend(returns().skip(1).map(returned));
    ranked.extend(forks.take(MAX_CANDIDATES).map(branch));
    ranked
}

fn is_same_method(one: &Call, other: &Call) -> bool {
    let is_named = matches!(one.method, Method::Hook | Method::Tool);
    one.method == other.method
        && (!is_named || one.params.value["name"] == other.params.value["name"])
}

/// Returns the call that a violation is about: that of its event, or else the last one that it rests
/// on, or else the last assembly before it.
pub(super) fn call_behind<'t>(trace: &'t Trace, violation: &Violation) -> Option<&'t Call> {
    let event = violation.event?;
    let relied_on = |index: &usize| trace.call_at(*index).filter(|it| it.method != Method::Dispose);
    let call = trace
        .call_at(event)
        .or_else(|| violation.rests_on.iter().rev().find_map(relied_on))
        .or_else(|| assemblies(&trace.events[..event]).next_back())?;
    let is_assembly = call.method == Method::Assemble && call.returned().is_some();
    Some(
        is_assembly
            .then(|| originating_call(trace, event, call, violation))
            .flatten()
            .unwrap_or(call),
    )
}

/// Returns the earlier call that made what an assembly only shows, if there is one.
fn originating_call<'t>(
    trace: &'t Trace,
    event: usize,
    assembly: &Call,
    violation: &Violation,
) -> Option<&'t Call> {
    let earlier = &trace.events[..event];
    let has_failed = |it: &Event| matches!(&it.kind, Kind::Completion(it) if !it.has_worked());
    if violation.rule.family() == "compaction"
        && let Some(failure) = earlier.iter().rposition(has_failed)
    {
        return trace.call_at(failure);
    }
    // In the tool loop, the host hands the turn's first assembly back.
    let passes_on =
        |call: &Call| call.returned().is_some_and(|it| it.messages() == call.params.messages());
    let turn = trace.events[event].turn.filter(|_| passes_on(assembly))?;
    assemblies(earlier.iter().filter(|it| it.turn == Some(turn))).rfind(|it| !passes_on(it))
}

fn assemblies<'t>(
    events: impl IntoIterator<Item = &'t Event, IntoIter: DoubleEndedIterator>,
) -> impl DoubleEndedIterator<Item = &'t Call> {
    events.into_iter().filter_map(|event| match &event.kind {
        Kind::Call(call) if call.method == Method::Assemble => Some(&**call),
        _ => None,
    })
}
