//! Two selections of the built-in scenarios: the sample that a default run plays on every host, and
//! those of a quick run.

use super::groups::cost;
use crate::dimensions;
use crate::scenario::Scenario;

const MAX_COST_FOR_ADVICE: u64 = 40;
const MAX_QUICK_COST: u64 = 20;

/// Each difference between the hosts, with the scenarios that cover it.
const DIFFERENCES: [(&str, &[&str]); 8] = [
    (
        "the loader, the SDK and the parameters",
        &["activation/first-turn", "lifecycle/restart", "lifecycle/reload"],
    ),
    (
        "how an engine gets its messages",
        &[
            "history/three-turns",
            "history/heartbeats",
            "history/unseen",
            "history/same-topic",
            "history/redelivery",
            "history/injected",
            "history/redacted",
            "messages/group-chat",
            "isolation/secret",
            "time/slow-model-in-short-chat",
        ],
    ),
    (
        "retries and failed turns",
        &["commit/retry-on-new-instance", "messages/failed-turns", "faults/host-error"],
    ),
    (
        "the tool loop",
        &[
            "messages/long-tool-loop",
            "messages/reasoning",
            "messages/reasoning-items",
            "history/identical-rounds",
        ],
    ),
    ("the budget and the cache", &["cache/quiet-session", "cache/warm"]),
    (
        "when a compaction starts, and its parameters",
        &[
            "compaction/budget-trigger",
            "compaction/large-system-prompt",
            "compaction/overflow-in-tool-loop",
        ],
    ),
    (
        "session ids and keys",
        &[
            "isolation/reset",
            "isolation/two-sessions",
            "history/recall-after-reset",
            "history/same-words-after-reset",
        ],
    ),
    ("the subagent hooks", &["subagent/isolated", "subagent/fork", "subagent/after-compaction"]),
];

fn names() -> impl Iterator<Item = &'static str> {
    DIFFERENCES.into_iter().flat_map(|(_, names)| names.iter().copied())
}

/// A host whose findings are only advice is not worth the time of the long scenarios.
pub fn is_in_sample(scenario: &Scenario, only_advises: bool) -> bool {
    let is_short = cost(scenario) <= MAX_COST_FOR_ADVICE;
    match dimensions::in_short_selection(&scenario.name) {
        Some(row) => !only_advises && !row.is_costly(),
        None => names().any(|name| name == scenario.name) && (is_short || !only_advises),
    }
}

pub fn is_quick(scenario: &Scenario) -> bool {
    cost(scenario) <= MAX_QUICK_COST || dimensions::in_short_selection(&scenario.name).is_some()
}

#[test]
fn every_name_is_that_of_a_built_in_scenario() {
    let built_in = crate::scenario::builtin();
    for name in names() {
        assert!(built_in.iter().any(|it| it.name == name), "there is no scenario {name}");
    }
}
