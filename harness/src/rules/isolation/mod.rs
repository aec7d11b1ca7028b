//! Rules about data that leaks between sessions, or out of the engine's own files.

pub mod excluded_kept;
pub mod input_edit;
pub mod network;
pub mod reset_leak;
pub mod secret_kept;
pub mod session_leak;
pub mod stray_write;

pub const RULES: &[&super::Rule] = &[
    &session_leak::RULE,
    &reset_leak::RULE,
    &secret_kept::RULE,
    &excluded_kept::RULE,
    &input_edit::RULE,
    &stray_write::RULE,
    &network::RULE,
];
