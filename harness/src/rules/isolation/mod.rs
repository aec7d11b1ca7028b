//! What crosses between sessions, or out of the engine's own files.

mod excluded_kept;
mod input_edit;
mod network;
mod reset_leak;
mod secret_kept;
mod session_leak;
mod stray_write;

pub const RULES: &[&super::Rule] = &[
    &session_leak::RULE,
    &reset_leak::RULE,
    &secret_kept::RULE,
    &excluded_kept::RULE,
    &input_edit::RULE,
    &stray_write::RULE,
    &network::RULE,
];
