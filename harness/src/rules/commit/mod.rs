//! Whether each turn is stored exactly once.

mod ack_without_write;
mod bad_status;
mod equal_turns_merged;
mod new_not_committed;
pub(super) mod not_atomic;
mod retry_not_duplicate;
mod second_effect;

pub const RULES: &[&super::Rule] = &[
    &bad_status::RULE,
    &new_not_committed::RULE,
    &retry_not_duplicate::RULE,
    &second_effect::RULE,
    &equal_turns_merged::RULE,
    &ack_without_write::RULE,
    &not_atomic::RULE,
];
