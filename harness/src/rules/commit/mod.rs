//! Rules that check whether each turn is stored exactly once.

pub mod ack_without_write;
pub mod bad_status;
pub mod equal_turns_merged;
pub mod new_not_committed;
pub(super) mod not_atomic;
pub mod retry_not_duplicate;
pub mod second_effect;

pub const RULES: &[&super::Rule] = &[
    &bad_status::RULE,
    &new_not_committed::RULE,
    &retry_not_duplicate::RULE,
    &second_effect::RULE,
    &equal_turns_merged::RULE,
    &ack_without_write::RULE,
    &not_atomic::RULE,
];
