//! Control runs: a scenario is played again with one change, to find out what caused a failure.

use crate::config::Config;
use crate::engine::{DriverError, Target};
use crate::host::{self, Setup};
use crate::rules;
use crate::scenario::{Scenario, Step};
use crate::trace::Trace;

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
    let setup = Setup { inspect: false, ..setup.unobserved() };
    let mut host = host::open(&setup, trace.host).await?;
    let control = host.play(&scenario.without_faults()).await?;
    host.close().await;
    Ok(control.stored)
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
    let mut host = host::open(&Setup::new(Target::legacy(), Config::default()), trace.host).await?;
    let control = host.play(&scenario).await?;
    host.close().await;
    Ok(Some(Box::new(control)))
}
