//! Rules about what a subagent and its parent share.

pub mod fork_loss;
pub mod leak;
pub mod parent_loss;

pub const RULES: &[&super::Rule] = &[&leak::RULE, &fork_loss::RULE, &parent_loss::RULE];
