//! Rules about unusual and malformed parameters.

pub mod damaged;
mod misspelt_accepted;
mod session_file;
mod throws_on_rare_input;

pub const RULES: &[&super::Rule] =
    &[&misspelt_accepted::RULE, &throws_on_rare_input::RULE, &damaged::RULE, &session_file::RULE];
