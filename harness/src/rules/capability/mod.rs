//! Rules about what the engine requires of a runtime and of the operator.

mod not_permitted;
mod unknown;
mod unmeetable;

pub const RULES: &[&super::Rule] = &[&unknown::RULE, &unmeetable::RULE, &not_permitted::RULE];
