//! Which faults lead to which others.

use super::{Rule, budget, commit, compaction, history, isolation, lifecycle, messages, subagent};

/// Pairs each rule with the rules that its violation usually causes to fail too.
static EFFECTS: &[(&Rule, &[&Rule])] = &[
    (&lifecycle::throws::RULE, &[&lifecycle::turn_lost::RULE, &history::capture_loss::RULE]),
    (&lifecycle::restart_loss::RULE, &[&history::forgotten::RULE, &history::capture_loss::RULE]),
    (
        &commit::retry_not_duplicate::RULE,
        &[&commit::second_effect::RULE, &history::duplicate::RULE, &commit::not_atomic::RULE],
    ),
    (&commit::second_effect::RULE, &[&history::duplicate::RULE]),
    (
        &commit::new_not_committed::RULE,
        &[&commit::equal_turns_merged::RULE, &history::capture_loss::RULE],
    ),
    (&commit::ack_without_write::RULE, &[&history::capture_loss::RULE]),
    (
        &compaction::no_op::RULE,
        &[
            &lifecycle::turn_lost::RULE,
            &compaction::blocking_skip::RULE,
            &budget::over_budget::RULE,
        ],
    ),
    (&compaction::false_claim::RULE, &[&lifecycle::turn_lost::RULE, &budget::over_budget::RULE]),
    (&compaction::bad_result::RULE, &[&lifecycle::turn_lost::RULE]),
    (&compaction::blocking_skip::RULE, &[&lifecycle::turn_lost::RULE]),
    (
        &compaction::request_too_large::RULE,
        &[&lifecycle::turn_lost::RULE, &compaction::silent_loss::RULE],
    ),
    (&compaction::failure_as_summary::RULE, &[&compaction::silent_loss::RULE]),
    (&budget::over_budget::RULE, &[&lifecycle::turn_lost::RULE]),
    (
        &history::recent_loss::RULE,
        &[&history::partial_turn::RULE, &history::forgotten::RULE, &history::sliding_window::RULE],
    ),
    (&history::partial_turn::RULE, &[&messages::order::RULE]),
    (&history::duplicate::RULE, &[&messages::order::RULE, &messages::pairing::RULE]),
    (&isolation::session_leak::RULE, &[&subagent::leak::RULE]),
];

/// Says whether a violation of `cause` usually leads to a violation of `effect`.
pub fn explains(cause: &Rule, effect: &Rule) -> bool {
    EFFECTS.iter().any(|(rule, effects)| *rule == cause && effects.contains(&effect))
}
