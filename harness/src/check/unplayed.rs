//! Finds the author's own scenarios that no host could play whole. They leave a run incomplete.
//!
//! A built-in scenario is written for every engine, and may have steps that do not apply to this
//! one. An author wrote each step for this engine.

use std::collections::BTreeMap;

use super::{Plan, Shortfall, Tally};
use crate::contract::HostId;
use crate::scenario::{Scenario, Step};
use crate::trace::{End, Event, Kind, Trace};

/// For each of the author's scenarios, by name, why each host that tried it could not play it.
#[derive(Default)]
pub(super) struct Unplayed(BTreeMap<String, BTreeMap<HostId, Option<String>>>);

impl Unplayed {
    pub fn note(&mut self, plan: &Plan, scenario: &Scenario, trace: &Trace) {
        let can_fail_the_run = trace.host != HostId::Contract || !plan.contract_only_advises;
        if scenario.is_authors() && can_fail_the_run {
            let hosts = self.0.entry(scenario.name.clone()).or_default();
            hosts.insert(trace.host, obstacle(scenario, trace));
        }
    }

    pub fn add_to(&self, tally: &mut Tally, plan: &Plan) {
        for scenario in plan.groups.iter().flatten() {
            let Some(hosts) = self.0.get(&scenario.name) else { continue };
            let obstacles = hosts.iter().map(|(host, why)| Some((*host, why.as_ref()?)));
            for (host, why) in obstacles.collect::<Option<Vec<_>>>().unwrap_or_default() {
                let step = "correct that step of your scenario, or supply what it needs";
                tally.add_incomplete(scenario, host, Shortfall::new(why, step));
            }
        }
    }
}

fn obstacle(scenario: &Scenario, trace: &Trace) -> Option<String> {
    match &trace.end {
        End::Unsupported(why) => Some(why.clone()),
        // A saved finding has the steps of the scenario that showed it, whether they apply or not.
        End::Complete if trace.loaded.refusal.is_none() && scenario.finding.is_none() => {
            let written = scenario.source.as_ref()?.steps.iter().zip(&scenario.steps);
            written.enumerate().find_map(|(index, (at, step))| {
                let events = trace.events.iter().filter(|event| event.step == index);
                let why = reason_for_skip(step, events)?;
                Some(format!("the step on line {} was skipped, because {why}", at.line))
            })
        }
        _ => None,
    }
}

/// Returns the reason why a step did nothing, if its events show that.
fn reason_for_skip<'a>(step: &Step, events: impl Iterator<Item = &'a Event>) -> Option<String> {
    let mut kinds = events.map(|event| &event.kind);
    match step {
        Step::Recall(_) if !kinds.any(|it| matches!(it, Kind::Recalled { .. })) => {
            Some("`intent.recall` is not declared, or the session has no turn to ask for".into())
        }
        Step::Call(step) if !kinds.any(|it| matches!(it, Kind::Call(call) if call.raw)) => {
            Some(format!("the host has no engine with `{}` to call", step.method))
        }
        Step::Redeliver(_) if !kinds.any(|it| matches!(it, Kind::Call(_))) => {
            Some("only a host without durable turns delivers the history again".into())
        }
        _ => None,
    }
}
