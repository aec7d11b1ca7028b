//! What is lost, repeated or piled up.

mod capture_loss;
mod duplicate;
mod injected_twice;
mod not_lossless;
mod pollution;
mod prompt_echo;
mod recall_missing;
mod recent_loss;

pub const RULES: &[&super::Rule] = &[
    &recent_loss::RULE,
    &capture_loss::RULE,
    &not_lossless::RULE,
    &duplicate::RULE,
    &prompt_echo::RULE,
    &injected_twice::RULE,
    &recall_missing::RULE,
    &pollution::RULE,
];
