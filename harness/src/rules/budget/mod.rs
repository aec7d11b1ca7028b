//! Whether the context fits, and is honestly counted.

mod estimate_missing;
mod estimate_too_low;
mod over_budget;

pub const RULES: &[&super::Rule] =
    &[&over_budget::RULE, &estimate_missing::RULE, &estimate_too_low::RULE];
