//! Control runs: a scenario is played again with one change, to find out what caused a failure.

use crate::config::Config;
use crate::contract::HostId;
use crate::engine::{DriverError, Target};
use crate::host::{self, Setup};
use crate::rules;
use crate::scenario::{Scenario, Step};
use crate::trace::{End, Trace};

/// Plays the scenario without its faults, and returns how often the plugin stored each text.
/// Returns an empty list unless the run with faults stored some turns more often than others.
pub async fn without_faults(
    setup: &Setup,
    scenario: &Scenario,
    trace: &Trace,
) -> Result<Vec<u32>, DriverError> {
    if !rules::is_stored_unevenly(trace) {
        return Ok(Vec::new());
    }
    Ok(play_afresh(setup, trace.host, &scenario.without_faults()).await?.stored)
}

/// Plays the scenario's twin, if it asks for one and the twin could end better than it did.
pub async fn twin(
    setup: &Setup,
    scenario: &Scenario,
    trace: &Trace,
) -> Result<Option<Box<Trace>>, DriverError> {
    if !scenario.twin || !rules::needs_twin(trace, &setup.config.intent) {
        return Ok(None);
    }
    let twin = Scenario { seed: Some(trace.script.seed), ..scenario.twin() };
    let twin = play_afresh(setup, trace.host, &twin).await?;
    Ok((twin.end == End::Complete).then(|| twin.into()))
}

/// Plays the scenario with the legacy engine, and returns that trace. Returns `None` if no turn
/// failed, other than those that the scenario makes fail.
pub async fn with_built_in_engine(
    scenario: &Scenario,
    trace: &Trace,
) -> Result<Option<Box<Trace>>, DriverError> {
    if trace.lost_turns().next().is_none() {
        return Ok(None);
    }
    // The built-in engine has no tools and no services. Removing these steps changes no turn ids.
    let mut scenario = Scenario { runtime: Some(trace.runtime), ..scenario.clone() };
    scenario.steps.retain(|step| {
        !matches!(step, Step::Tool(_) | Step::Service(_) | Step::Call(_) | Step::Fault(_))
    });
    let legacy = Setup::new(Target::legacy(), Config::default());
    Ok(Some(play_afresh(&legacy, trace.host, &scenario).await?.into()))
}

async fn play_afresh(setup: &Setup, id: HostId, scenario: &Scenario) -> Result<Trace, DriverError> {
    let mut host = host::open(&Setup { inspect: false, ..setup.unobserved() }, id).await?;
    let trace = host.play(scenario).await?;
    host.close().await;
    Ok(trace)
}
