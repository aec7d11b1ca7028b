//! Cuts a session that is too long to be played.

use crate::scenario::{ReadError, Scenario, Step};

/// A run keeps every request, so its memory grows faster than the number of turns.
const MAX_TURNS: usize = 5_000;

/// Removes the oldest turns until the scenario is within every limit. Returns how many it removed.
pub fn cut_to_limits(scenario: &mut Scenario) -> Result<usize, String> {
    let all = count_turns(scenario);
    let mut kept = all.min(MAX_TURNS);
    loop {
        keep_newest(&mut scenario.steps, kept);
        match Scenario::parse(&scenario.to_yaml(), "that it gives", "") {
            Ok(_) => return Ok(all - kept),
            Err(_) if kept > 1 => kept = kept * 4 / 5,
            Err(ReadError::Invalid { problem, .. }) => return Err(problem),
            Err(other) => return Err(other.to_string()),
        }
    }
}

pub fn count_turns(scenario: &Scenario) -> usize {
    scenario.steps.iter().flat_map(Step::turns).count()
}

fn keep_newest(steps: &mut Vec<Step>, turns: usize) {
    let starts = Vec::from_iter((0..steps.len()).filter(|index| !steps[*index].turns().is_empty()));
    if starts.len() > turns {
        steps.drain(..starts[starts.len() - turns]);
    }
}
