//! Splits scenarios into groups of about equal cost. The scenarios of a group share a process.

use crate::dimensions;
use crate::scenario::{Scenario, Step};

const MAX_GROUP_SIZE: usize = 48;
/// About a fifteenth of a default run. A group is the longest piece of work that jobs cannot share.
const MAX_GROUP_COST: u64 = 540;
/// After this many requests, a history is long enough to double the cost of each.
const REQUESTS_THAT_DOUBLE_COST: u64 = 60;
const TOKENS_PER_REQUEST: u64 = 6_000;
const REQUESTS_PER_START: u64 = 25;

/// Scenarios of different sources never share a group, so that a plugin's own scenarios and options
/// do not change how the built-in ones are grouped.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Author,
    BuiltIn,
    Options,
}

/// Returns the groups in the order in which to play them: the author's scenarios as they are given,
/// and then the cheapest first, so that findings come early.
pub fn groups(mut scenarios: Vec<Scenario>) -> Vec<Vec<Scenario>> {
    // A generated session has dozens of values, so one of them goes with the very cheapest.
    let telling = scenarios.iter().filter(|it| dimensions::in_short_selection(&it.name).is_some());
    let early = telling.min_by_key(|it| cost(it)).map(|it| it.name.clone());
    let rank = |it: &Scenario| if Some(&it.name) == early.as_ref() { 1 } else { cost(it) };
    scenarios.sort_by_cached_key(|it| (source(it), (!it.is_authors()).then(|| rank(it))));
    let (mut groups, mut last_cost) = (Vec::<Vec<Scenario>>::new(), 0);
    for scenario in scenarios {
        let own_cost = cost(&scenario);
        last_cost += own_cost;
        let has_room = |group: &&mut Vec<Scenario>| {
            source(&group[0]) == source(&scenario)
                && group.len() < MAX_GROUP_SIZE
                && last_cost <= MAX_GROUP_COST
        };
        match groups.last_mut().filter(has_room) {
            Some(last) => last.push(scenario),
            None => {
                groups.push(vec![scenario]);
                last_cost = own_cost;
            }
        }
    }
    // A process is slow to warm up, so the scenarios that replace it come last.
    let restarts = |it: &Scenario| it.steps.iter().any(Step::restarts);
    for group in &mut groups {
        group.sort_by_key(|it| (it.sets_options(), it.faults().next().is_some(), restarts(it)));
    }
    groups
}

/// Estimates how long a scenario takes, measured in model requests on a short history.
pub(super) fn cost(scenario: &Scenario) -> u64 {
    let (mut requests, mut tokens, mut starts) = (0, 0, u64::from(scenario.sets_options()));
    for step in &scenario.steps {
        starts += u64::from(step.costs_a_process());
        requests += match step {
            Step::Compact(_) | Step::Call(_) => 1,
            Step::Sweep(sweep) => sweep.turns.into(),
            _ => 0,
        };
        for turn in step.turns() {
            let times = u64::from(turn.times.unwrap_or(1));
            requests += if turn.unseen { times / 20 } else { turn.requests() * times };
            tokens += turn.tokens() * times;
        }
    }
    requests
        + requests * requests / REQUESTS_THAT_DOUBLE_COST
        + tokens / TOKENS_PER_REQUEST
        + starts * REQUESTS_PER_START
}

fn source(scenario: &Scenario) -> Source {
    if scenario.is_authors() {
        Source::Author
    } else if scenario.varies_options() {
        Source::Options
    } else {
        Source::BuiltIn
    }
}

#[test]
fn the_cheapest_scenarios_come_first_and_only_a_single_one_may_exceed_the_limit() {
    let groups = groups(crate::scenario::builtin());
    let costs = Vec::from_iter(groups.iter().map(|it| Vec::from_iter(it.iter().map(cost))));
    let fits = |group: &Vec<u64>| group.len() == 1 || group.iter().sum::<u64>() <= MAX_GROUP_COST;
    assert!(costs.iter().all(fits), "{costs:?}");
    assert!(costs.is_sorted_by(|first, next| first.iter().max() <= next.iter().min()));
}
