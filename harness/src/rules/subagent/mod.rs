//! What a subagent and its parent share.

mod fork_loss;
mod leak;
mod parent_loss;

pub const RULES: &[&super::Rule] = &[&leak::RULE, &fork_loss::RULE, &parent_loss::RULE];
