//! What the engine requires of a runtime.

mod unknown;
mod unmeetable;

pub const RULES: &[&super::Rule] = &[&unknown::RULE, &unmeetable::RULE];
