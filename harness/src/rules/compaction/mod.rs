//! Rules that check whether a compaction happens, helps and is reported truthfully.

pub mod bad_result;
pub mod blocking_skip;
pub mod failure_as_summary;
pub mod false_claim;
pub mod grows;
pub mod model_loop;
pub mod no_op;
pub mod request_too_large;
pub mod silent_loss;
pub mod too_early;
pub mod wrapper_broken;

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
    &too_early::RULE,
    &wrapper_broken::RULE,
];
