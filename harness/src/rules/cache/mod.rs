//! Whether the provider's prompt cache can hit.

mod prefix;

pub const RULES: &[&super::Rule] = &[&prefix::RULE];
