//! Rules about throws, stalls and exits, and about what remains after a restart or disposal.

pub mod exit;
pub mod flood;
pub mod ignores_abort;
pub mod leftovers;
pub mod restart_loss;
pub mod slow;
pub mod stall;
pub mod swallowed_error;
pub mod throws;
pub mod turn_lost;
pub mod unhandled;
pub mod unreadable_result;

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
