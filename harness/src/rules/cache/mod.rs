//! Rules that check whether the provider's prompt cache can get hits.

mod prefix;

pub const RULES: &[&super::Rule] = &[&prefix::RULE];
