//! Plays scenarios on one open host, and applies the rules to each trace.

use std::sync::Arc;
use std::time::Instant;

use super::{Outcome, Plan, ScenarioResult, Shortfall, control, redact};
use crate::config::Level;
use crate::contract::HostId;
use crate::engine::DriverError;
use crate::host::{self, Host};
use crate::rules::{self, Contact, Excused, Rule, RuleStatus, Status, Violation};
use crate::scenario::Scenario;
use crate::trace::{Answer, End, Incident, Trace};

pub struct Stage {
    pub host: Box<dyn Host>,
}

pub struct Played {
    pub result: ScenarioResult,
    pub statuses: Vec<RuleStatus>,
    pub sightings: Vec<Sighting>,
    pub excused: Vec<Excused>,
    pub contacts: Vec<Contact>,
    pub trace: Arc<Trace>,
}

/// A violation that is not yet confirmed, with the scenario and the trace that show it.
#[derive(Clone)]
pub struct Sighting {
    pub violation: Violation,
    pub scenario: Scenario,
    pub trace: Arc<Trace>,
    /// The scenarios that the same process played before this one.
    pub after: Vec<Scenario>,
}

impl Stage {
    pub async fn open(plan: &Plan, id: HostId) -> Result<Self, DriverError> {
        let host = host::open(&plan.setup, id).await;
        Ok(Self { host: host.map_err(|error| redact::error(error, &plan.setup.config.secrets))? })
    }

    pub async fn play(&mut self, plan: &Plan, scenario: &Scenario) -> Result<Played, DriverError> {
        let played = self.play_with_controls(plan, scenario).await;
        played.map_err(|error| redact::error(error, &plan.setup.config.secrets))
    }

    async fn play_with_controls(
        &mut self,
        plan: &Plan,
        scenario: &Scenario,
    ) -> Result<Played, DriverError> {
        let started = Instant::now();
        let mut trace = self.host.play(scenario).await?;
        let elapsed = started.elapsed();
        trace.control = control::with_built_in_engine(scenario, &trace).await?;
        trace.twin = control::twin(&plan.setup, scenario, &trace).await?;
        trace.stored_without_faults =
            control::without_faults(&plan.setup, scenario, &trace).await?;
        let mut played = judge(plan, scenario, trace);
        played.result.elapsed = elapsed;
        Ok(played)
    }

    pub async fn close(self) {
        self.host.close().await;
    }
}

pub fn judge(plan: &Plan, scenario: &Scenario, trace: Trace) -> Played {
    let mut judgement = match &trace.end {
        _ if trace.unknown_host_behaviour().is_some() => rules::Judgement::default(),
        End::Complete | End::EngineLost | End::Overran => rules::judge(&trace, &plan.setup.config),
        // The engine lacked something that it needs, so its behaviour is not judged.
        End::Unsupported(_) | End::Incomplete(_) => rules::Judgement::default(),
    };
    if scenario.varies_options() {
        rules::allow_for_options(&mut judgement, scenario, &trace, &plan.setup.config);
    }
    let is_selected = |rule: &Rule| plan.rules.iter().any(|selected| selected.id == rule.id);
    judgement.violations.retain(|violation| is_selected(violation.rule));
    judgement.excused.retain(|excused| is_selected(excused.rule));
    if trace.host == HostId::Contract && plan.contract_only_advises {
        judgement.violations.iter_mut().for_each(|violation| violation.level = Level::Advice);
    }
    let is_whole = trace.end == End::Complete;
    judgement
        .statuses
        .retain(|it| is_selected(it.rule) && (is_whole || it.status == Status::Failed));

    let outcome = match outcome(&trace, &judgement.violations) {
        outcome if scenario.varies_options() => {
            under_options(outcome, scenario, &judgement.violations)
        }
        outcome => outcome,
    };
    let statuses = judgement.statuses.iter().filter(|_| is_whole);
    let result = ScenarioResult {
        statuses: statuses.map(|it| (it.rule.id, it.status)).collect(),
        ..ScenarioResult::new(scenario, trace.host, outcome)
    };
    let seed = plan.setup.is_repeatable().then_some(trace.script.seed);
    let trace = Arc::new(trace);
    let sighting = |violation| Sighting {
        violation,
        scenario: Scenario { seed: seed.or(scenario.seed), ..scenario.clone() },
        trace: trace.clone(),
        after: Vec::new(),
    };
    let sightings = judgement.violations.into_iter().map(sighting).collect();
    let rules::Judgement { statuses, excused, contacts, .. } = judgement;
    Played { result, statuses, sightings, excused, contacts, trace }
}

fn outcome(trace: &Trace, violations: &[Violation]) -> Outcome {
    let incomplete = |reason: &str, step| Outcome::Incomplete(Shortfall::new(reason, step));
    let is_unsupplied = trace.incidents().any(|(_, it)| matches!(it, Incident::Unsupplied { .. }));
    let is_refused = trace.loaded.refusal.is_some();
    let is_failure = |it: &Violation| it.level < Level::Advice && !(is_refused && it.is_timed);
    // A fault that leaves the engine unchecked must not pass, even if its level is lowered.
    let is_unchecked = |it: &Violation| it.rule.is_fatal() && it.level != Level::Error;
    let is_fatal_error = |it: &Violation| it.rule.is_fatal() && it.level == Level::Error;
    let is_mended = !trace.loaded.mended.is_empty();
    match &trace.end {
        _ if let Some(doubt) = trace.unknown_host_behaviour() => Outcome::Incomplete(doubt.into()),
        End::Unsupported(why) => Outcome::NotExercised(why.clone()),
        End::Incomplete(why) if is_unsupplied => incomplete(why, "run with `--real-host`"),
        End::Incomplete(why) => Outcome::Incomplete(Shortfall::broke_off(why)),
        End::Overran => incomplete(
            "the engine was too slow for `limits.scenario-seconds`, so later steps were left out",
            "speed the engine up, or raise that limit",
        ),
        End::EngineLost => {
            incomplete("the engine hung, or its process ended", "fix that hang or exit")
        }
        End::Complete if !trace.used_engine() && violations.iter().any(is_unchecked) => {
            Outcome::Incomplete(Shortfall::no_engine())
        }
        End::Complete if is_mended && !violations.iter().any(is_fatal_error) => {
            Outcome::Incomplete(Shortfall::no_engine())
        }
        End::Complete if violations.iter().any(is_failure) => Outcome::Failed,
        End::Complete if is_refused => Outcome::Incomplete(Shortfall::no_engine()),
        End::Complete if !trace.used_engine() => {
            Outcome::NotExercised("the host never used the engine".into())
        }
        End::Complete => Outcome::Passed,
    }
}

/// An option that ctxcheck chose may turn the engine off or slow it down. The run is still complete.
fn under_options(outcome: Outcome, scenario: &Scenario, violations: &[Violation]) -> Outcome {
    match outcome {
        Outcome::Passed | Outcome::Failed => outcome,
        _ if violations.iter().any(|it| it.level < Level::Advice) => Outcome::Failed,
        Outcome::NotExercised(reason) | Outcome::Incomplete(Shortfall { reason, .. }) => {
            Outcome::NotExercised(format!("with {}, {reason}", scenario.describe_varied_options()))
        }
    }
}

impl Played {
    /// Says whether the scenario was cut short after it had run for a whole timeout.
    pub(super) fn hung(&self, plan: &Plan) -> bool {
        let is_cut_short = self.trace.end == End::EngineLost || self.trace.loaded.refusal.is_some();
        // On a real host, the time includes the gateway's start.
        let is_timed = plan.setup.real_host.is_none();
        let is_late = self.result.elapsed >= plan.setup.config.limits.deadline();
        is_cut_short && is_timed && is_late && !self.died_in_a_call()
    }

    /// Says whether the process ended by itself during a call, and not because of a timeout in a
    /// call or between calls.
    fn died_in_a_call(&self) -> bool {
        let answers = || self.trace.calls().map(|(_, call)| &call.answer);
        answers().any(|answer| matches!(answer, Answer::Lost(_)))
            && !answers().any(|answer| matches!(answer, Answer::Stalled(_)))
            && !self.trace.incidents().any(|(_, it)| matches!(it, Incident::Exited { .. }))
    }
}
