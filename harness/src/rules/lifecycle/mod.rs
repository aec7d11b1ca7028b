//! Throws, stalls, exits, and what a restart or an instance leaves.

mod exit;
mod flood;
mod ignores_abort;
mod leftovers;
mod restart_loss;
mod slow;
mod stall;
mod swallowed_error;
mod throws;
mod turn_lost;
mod unhandled;
mod unreadable_result;

pub const RULES: &[&super::Rule] = &[
    &exit::RULE,
    &stall::RULE,
    &throws::RULE,
    &unhandled::RULE,
    &swallowed_error::RULE,
    &unreadable_result::RULE,
    &turn_lost::RULE,
    &restart_loss::RULE,
    &ignores_abort::RULE,
    &leftovers::RULE,
    &slow::RULE,
    &flood::RULE,
];
