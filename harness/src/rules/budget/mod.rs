//! Rules that check whether the context fits its budget and is counted correctly.

pub mod estimate_missing;
pub mod estimate_too_low;
pub mod over_budget;

pub const RULES: &[&super::Rule] =
    &[&over_budget::RULE, &estimate_missing::RULE, &estimate_too_low::RULE];
