//! Shrinks a scenario, one cut at a time, for as long as it still shows a fault.
//!
//! A mutated case has no generator that could shrink it, so this module edits the scenario itself.
//! It drops steps, merges consecutive turns, resets options to their defaults and halves numbers.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Instant;

use serde_json::{Map, Value};

use crate::scenario::{Scenario, Step, Text, TextSpec, Turn, limits};

const LAST_STEPS: [usize; 3] = [2, 4, 8];

/// One way to make a scenario smaller. A long scenario has thousands of cuts, so the smaller
/// scenario is built only when a cut is tried.
enum Reduction {
    Steps(Range<usize>),
    /// Replaces the turns in a range of steps with one repeated turn of their mean size.
    Merge(Range<usize>),
    /// Removes an option from every step at once. The fuzzer puts the same words into every text,
    /// and a session's name can only be removed from all of its steps together.
    Everywhere(String),
    /// Removes a range of the varied options.
    VariedOptions(Range<usize>),
    /// Replaces or removes the value at a JSON pointer.
    Value(String, Option<Value>),
}

/// Returns the smallest scenario found for which `still_shows` is true. `last_step` is the step at
/// which the fault appeared.
pub async fn shrink(
    mut best: Scenario,
    last_step: Option<usize>,
    until: Instant,
    mut still_shows: impl AsyncFnMut(&Scenario) -> bool,
) -> Scenario {
    let tail = last_step.and_then(|last| Reduction::Steps(last + 1..best.steps.len()).apply(&best));
    if let Some(shorter) = tail
        && still_shows(&shorter).await
    {
        best = shorter;
    }
    // Most faults need only the last few steps, and those are quick to play.
    let count = best.steps.len();
    for kept in LAST_STEPS.into_iter().filter(|kept| *kept < count / 2) {
        if let Some(ending) = Reduction::Steps(0..count - kept).apply(&best)
            && still_shows(&ending).await
        {
            best = ending;
            break;
        }
    }
    loop {
        let before = best.clone();
        for list_cuts in [fewer_varied_options, fewer_steps, fewer_kinds_of_option, simpler_options]
        {
            let (mut cuts, mut tried) = (list_cuts(&best), 0);
            while let Some(cut) = cuts.get(tried) {
                if Instant::now() >= until {
                    return best;
                }
                match cut.apply(&best) {
                    Some(candidate) if still_shows(&candidate).await => {
                        cuts = list_cuts(&candidate);
                        best = candidate;
                    }
                    _ => tried += 1,
                }
            }
        }
        if best == before {
            return best;
        }
    }
}

impl Reduction {
    /// Returns the scenario with this cut applied, or `None` if the result is invalid or unchanged.
    fn apply(&self, scenario: &Scenario) -> Option<Scenario> {
        let mut result = Scenario { source: None, ..scenario.clone() };
        match self {
            Self::Steps(range) => drop(result.steps.drain(range.start.min(range.end)..range.end)),
            Self::Merge(range) => {
                let merged = merged(&scenario.steps[range.clone()])?;
                result.steps.splice(range.clone(), [merged]);
            }
            Self::VariedOptions(range) => {
                let mut positions = 0..;
                result
                    .varied_options
                    .retain(|_, _| positions.next().is_some_and(|at| !range.contains(&at)));
            }
            Self::Everywhere(name) => {
                let mut steps = to_json(&scenario.steps);
                each_map(&mut steps, &mut |fields| _ = fields.shift_remove(name));
                result.steps = serde_json::from_value(steps).ok()?;
            }
            Self::Value(pointer, new) => {
                let mut written = to_json(scenario);
                let (parent, key) = pointer.rsplit_once('/')?;
                match (written.pointer_mut(parent)?, new) {
                    (parent, Some(new)) => *parent.pointer_mut(&format!("/{key}"))? = new.clone(),
                    (Value::Array(items), None) => drop(items.remove(key.parse().ok()?)),
                    (fields, None) => {
                        fields
                            .as_object_mut()?
                            .shift_remove(&key.replace("~1", "/").replace("~0", "~"));
                    }
                }
                result = serde_json::from_value(written).ok()?;
            }
        }
        let is_new = result != Scenario { source: None, ..scenario.clone() };
        (is_new && result.name == scenario.name && limits::check(&result).is_ok()).then_some(result)
    }
}

/// Returns each half of a list, then each quarter, and so on down to single items.
fn runs(count: usize) -> impl Iterator<Item = Range<usize>> {
    let lengths = std::iter::successors(Some(count / 2), |length| Some(length / 2));
    lengths.take_while(|length| *length > 0).flat_map(move |length| {
        (0..count).step_by(length).rev().map(move |start| start..count.min(start + length))
    })
}

fn fewer_varied_options(scenario: &Scenario) -> Vec<Reduction> {
    runs(scenario.varied_options.len()).map(Reduction::VariedOptions).collect()
}

fn fewer_steps(scenario: &Scenario) -> Vec<Reduction> {
    let count = scenario.steps.len();
    // If a fault needs only a long history, it remains when all steps but the last are merged.
    let history = Reduction::Merge(0..count.saturating_sub(1));
    let cuts = runs(count).flat_map(|run| [Reduction::Steps(run.clone()), Reduction::Merge(run)]);
    std::iter::once(history).chain(cuts).collect()
}

fn merged(steps: &[Step]) -> Option<Step> {
    let turns: Vec<&Turn> = steps.iter().flat_map(Step::turns).collect();
    let (first, times) = (
        turns.get(1).and(turns.first())?,
        turns.iter().map(|it| it.times.unwrap_or(1)).sum::<u32>(),
    );
    let tokens = turns.iter().map(|turn| u64::from(turn.times.unwrap_or(1)) * turn.tokens());
    let half = (tokens.sum::<u64>() / u64::from(times) / 2) as u32;
    let text = Text::Spec(TextSpec { tokens: half, ..TextSpec::default() });
    let (session, times) = (first.session.clone(), Some(times));
    Some(Step::Turn(Turn { session, times, user: text.clone(), reply: text, ..Turn::default() }))
}

fn fewer_kinds_of_option(scenario: &Scenario) -> Vec<Reduction> {
    let mut names = BTreeSet::new();
    each_map(&mut to_json(&scenario.steps), &mut |fields| names.extend(fields.keys().cloned()));
    names.into_iter().map(Reduction::Everywhere).collect()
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

fn simpler_options(scenario: &Scenario) -> Vec<Reduction> {
    let mut cuts = Vec::new();
    add_value_cuts(&to_json(scenario), "", &mut cuts);
    // Half of an option's bound is another test, which its schema may not allow.
    cuts.retain(
        |cut| !matches!(cut, Reduction::Value(at, Some(_)) if at.starts_with("/varied-options/")),
    );
    cuts
}

fn add_value_cuts(value: &Value, pointer: &str, cuts: &mut Vec<Reduction>) {
    let children: Vec<(String, &Value)> = match value {
        // A `call` step has JSON pointers as its keys.
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it)).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        _ => {
            let half = value.as_u64().filter(|count| *count > 1).map(|count| (count / 2).into());
            return cuts.extend(half.map(|half| Reduction::Value(pointer.into(), Some(half))));
        }
    };
    for (key, child) in children {
        let pointer = format!("{pointer}/{key}");
        cuts.push(Reduction::Value(pointer.clone(), None));
        add_value_cuts(child, &pointer, cuts);
    }
}

fn to_json(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).expect("a scenario is JSON")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::check::on_local_runtime;

    fn scenario(steps: &str) -> Scenario {
        let read = Scenario::parse(&format!("steps: {steps}"), "case.yaml", "case").unwrap();
        Scenario { source: None, ..read }
    }

    fn shrunk(steps: &str, shows: impl Fn(&Scenario) -> bool) -> Scenario {
        let until = Instant::now() + Duration::from_secs(600);
        on_local_runtime(shrink(scenario(steps), None, until, async |it: &Scenario| shows(it)))
    }

    #[test]
    fn only_what_the_fault_needs_is_left() {
        let found = "[restart, turn: {times: 40, image: true, tools: [{parallel: 2}]}, window: 9000, crash, compact: {}]";
        let is_long = |step: &Step| matches!(step, Step::Turn(turn) if turn.times >= Some(5));
        let shows = |it: &Scenario| {
            it.steps.iter().skip_while(|it| !is_long(it)).any(|it| *it == Step::Crash)
        };
        assert_eq!(shrunk(found, shows), scenario("[turn: {times: 5}, crash]"));
    }

    #[test]
    fn a_name_that_several_steps_share_goes_from_all_of_them() {
        let shows = |it: &Scenario| matches!(&it.steps[..], [a, b] if a == b);
        let found = "[turn: {session: other}, turn: {session: other}]";
        assert_eq!(shrunk(found, shows), scenario("[turn: {}, turn: {}]"));
    }

    #[test]
    fn a_fault_that_needs_many_turns_is_left_with_one_step_for_them() {
        let turns: String =
            (0..200).map(|it| format!("turn: {{user: {{tokens: {it}}}}}, ")).collect();
        let count = |it: &Scenario| {
            it.steps.iter().flat_map(Step::turns).map(|it| it.times.unwrap_or(1)).sum::<u32>()
        };
        let shows = |it: &Scenario| count(it) >= 150 && it.steps.last() == Some(&Step::Crash);
        assert_eq!(
            shrunk(&format!("[{turns}crash]"), shows),
            scenario("[turn: {times: 200}, crash]")
        );
    }

    #[test]
    fn an_edit_of_a_call_can_be_removed() {
        let found = "[call: {method: assemble, set: {/a/b: 1, /c: 1}}]";
        let shows =
            |it: &Scenario| matches!(&it.steps[0], Step::Call(it) if it.set.contains_key("/c"));
        assert_eq!(shrunk(found, shows), scenario("[call: {method: assemble, set: {/c: 1}}]"));
    }
}
