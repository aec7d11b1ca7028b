//! Plays a scenario again with one thing changed, to learn what that thing is to blame for.

use crate::config::Config;
use crate::engine::{DriverError, Target};
use crate::host::{self, Setup};
use crate::rules;
use crate::scenario::{Scenario, Step};
use crate::trace::Trace;

/// Returns what the plugin stores without the faults, if what it stored with them looks wrong.
pub async fn without_faults(
    setup: &Setup,
    scenario: &Scenario,
    trace: &Trace,
) -> Result<Vec<u32>, DriverError> {
    if !rules::is_stored_unevenly(trace) {
        return Ok(Vec::new());
    }
    let setup = Setup { keep_state: false, show_output: false, inspect: false, ..setup.clone() };
    let mut host = host::open(&setup, trace.host).await?;
    let control = host.play(&scenario.without_faults()).await?;
    host.close().await;
    Ok(control.stored)
}

/// Returns `None` if no turn failed, other than those that the scenario makes fail.
pub async fn with_built_in_engine(
    scenario: &Scenario,
    trace: &Trace,
) -> Result<Option<Box<Trace>>, DriverError> {
    if trace.lost_turns().next().is_none() {
        return Ok(None);
    }
    // The built-in engine has no tools and no services. The turns keep their ids without these steps.
    let mut scenario = Scenario { runtime: Some(trace.runtime), ..scenario.clone() };
    scenario.steps.retain(|step| {
        !matches!(step, Step::Tool(_) | Step::Service(_) | Step::Call(_) | Step::Fault(_))
    });
    let mut host = host::open(&Setup::new(Target::legacy(), Config::default()), trace.host).await?;
    let control = host.play(&scenario).await?;
    host.close().await;
    Ok(Some(Box::new(control)))
}
