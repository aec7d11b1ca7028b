//! Whether the provider's prompt cache can hit.

pub mod prefix;

pub const RULES: &[&super::Rule] = &[&prefix::RULE];
