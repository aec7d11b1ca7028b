//! Making a scenario smaller, one cut at a time, for as long as it still shows a fault.
//!
//! A mutated case has no generator to shrink it, so this works on the scenario as written: it drops
//! steps, then puts each option back to its default and halves each number.

use std::collections::BTreeSet;
use std::time::Instant;

use serde_json::{Map, Value};

use crate::scenario::{Scenario, limits};

pub(super) async fn shrink(
    mut best: Scenario,
    until: Instant,
    mut still_shows: impl AsyncFnMut(&Scenario) -> bool,
) -> Scenario {
    loop {
        let before = best.clone();
        for cuts in [fewer_steps, fewer_kinds_of_option, simpler_options] {
            let mut tried = 0;
            while let Some(candidate) = cuts(&best).into_iter().nth(tried) {
                if Instant::now() >= until {
                    return best;
                }
                if limits::check(&candidate).is_ok() && still_shows(&candidate).await {
                    best = candidate;
                } else {
                    tried += 1;
                }
            }
        }
        if best == before {
            return best;
        }
    }
}

/// Without each half, then each quarter, and so on down to each step.
fn fewer_steps(scenario: &Scenario) -> Vec<Scenario> {
    let count = scenario.steps.len();
    let lengths = std::iter::successors(Some(count / 2), |length| Some(length / 2));
    let runs = lengths.take_while(|length| *length > 0).flat_map(|length| {
        (0..count).step_by(length).rev().map(move |start| start..count.min(start + length))
    });
    runs.map(|run| {
        let mut shorter = Scenario { source: None, ..scenario.clone() };
        shorter.steps.drain(run);
        shorter
    })
    .collect()
}

/// Without one option, wherever it stands. A search puts the same words into every text, and a
/// session's name can only go from all of its steps at once.
fn fewer_kinds_of_option(scenario: &Scenario) -> Vec<Scenario> {
    let mut steps = serde_json::to_value(&scenario.steps).expect("a scenario is JSON");
    let mut names = BTreeSet::new();
    each_map(&mut steps, &mut |fields| names.extend(fields.keys().cloned()));
    let without = |name: String| {
        let mut steps = steps.clone();
        each_map(&mut steps, &mut |fields| _ = fields.shift_remove(&name));
        let steps = serde_json::from_value(steps).ok()?;
        Some(Scenario { steps, source: None, ..scenario.clone() })
    };
    names.into_iter().filter_map(without).filter(|it| it.steps != scenario.steps).collect()
}

fn each_map(value: &mut Value, visit: &mut impl FnMut(&mut Map<String, Value>)) {
    match value {
        Value::Object(fields) => {
            visit(fields);
            fields.values_mut().for_each(|field| each_map(field, visit));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| each_map(item, visit)),
        _ => {}
    }
}

fn simpler_options(scenario: &Scenario) -> Vec<Scenario> {
    let written = serde_json::to_value(scenario).expect("a scenario is JSON");
    let read = simpler(&written).into_iter().filter_map(|value| serde_json::from_value(value).ok());
    read.filter(|simple: &Scenario| simple.name == scenario.name && simple != scenario).collect()
}

fn simpler(value: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    let mut add = |edit: &dyn Fn(&mut Value)| edit(found.push_mut(value.clone()));
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                add(&|copy| _ = copy.as_object_mut().map(|fields| fields.shift_remove(key)));
                simpler(field).iter().for_each(|simple| add(&|copy| copy[key] = simple.clone()));
            }
        }
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                add(&|copy| _ = copy.as_array_mut().map(|items| items.remove(at)));
                simpler(item).iter().for_each(|simple| add(&|copy| copy[at] = simple.clone()));
            }
        }
        _ => found
            .extend(value.as_u64().filter(|count| *count > 1).map(|count| Value::from(count / 2))),
    }
    found
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::check::on_local_runtime;
    use crate::scenario::Step;

    fn scenario(steps: &str) -> Scenario {
        let read = Scenario::parse(&format!("steps: {steps}"), "case.yaml", "case").unwrap();
        Scenario { source: None, ..read }
    }

    #[test]
    fn only_what_the_fault_needs_is_left() {
        let found = scenario(
            "[restart, turn: {times: 40, image: true, tools: [{parallel: 2}]}, window: 9000, crash, compact: {}]",
        );
        let shows = async |candidate: &Scenario| {
            let is_long = |step: &Step| matches!(step, Step::Turn(turn) if turn.times >= Some(5));
            candidate
                .steps
                .iter()
                .skip_while(|step| !is_long(step))
                .any(|step| *step == Step::Crash)
        };
        let small =
            on_local_runtime(shrink(found, Instant::now() + Duration::from_secs(600), shows));
        assert_eq!(small, scenario("[turn: {times: 5}, crash]"));
    }

    #[test]
    fn a_name_that_several_steps_share_goes_from_all_of_them() {
        let found = scenario("[turn: {session: other}, turn: {session: other}]");
        let shows = async |candidate: &Scenario| matches!(&candidate.steps[..], [a, b] if a == b);
        let until = Instant::now() + Duration::from_secs(600);
        assert_eq!(on_local_runtime(shrink(found, until, shows)), scenario("[turn: {}, turn: {}]"));
    }
}
