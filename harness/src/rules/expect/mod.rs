//! The author's own assertions.

mod unmet;

pub const RULES: &[&super::Rule] = &[&unmet::RULE];
