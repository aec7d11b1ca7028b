//! Plays a scenario with the built-in engine, to learn whether a failed turn had to fail.

use crate::config::Config;
use crate::engine::{DriverError, Target};
use crate::host::{self, Setup};
use crate::scenario::{Failure, Scenario, Step};
use crate::trace::Trace;

/// Returns `None` if no turn failed, other than those that the scenario makes fail.
pub async fn play(scenario: &Scenario, trace: &Trace) -> Result<Option<Box<Trace>>, DriverError> {
    let is_staged = |turn: usize| {
        matches!(trace.script.turns[turn].spec.fail, Some(Failure::BadRequest | Failure::Abort))
    };
    if trace.failed_turns().all(|(_, turn)| is_staged(turn)) {
        return Ok(None);
    }
    // The built-in engine has no tools and no services. The turns keep their ids without these steps.
    let mut scenario = Scenario { runtime: Some(trace.runtime), ..scenario.clone() };
    scenario.steps.retain(|step| !matches!(step, Step::Tool(_) | Step::Service(_) | Step::Call(_)));
    let mut host = host::open(&Setup::new(Target::legacy(), Config::default()), trace.host).await?;
    let control = host.play(&scenario).await?;
    host.close().await;
    Ok(Some(Box::new(control)))
}
