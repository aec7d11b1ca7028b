//! Whether a compaction happens, helps and is honestly reported.

mod bad_result;
mod blocking_skip;
mod failure_as_summary;
mod false_claim;
mod grows;
mod model_loop;
mod no_op;
mod request_too_large;
mod silent_loss;
mod wrapper_broken;

pub const RULES: &[&super::Rule] = &[
    &bad_result::RULE,
    &no_op::RULE,
    &false_claim::RULE,
    &blocking_skip::RULE,
    &request_too_large::RULE,
    &grows::RULE,
    &silent_loss::RULE,
    &failure_as_summary::RULE,
    &model_loop::RULE,
    &wrapper_broken::RULE,
];
