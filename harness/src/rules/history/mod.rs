//! What is lost, repeated or piled up.

mod capture_loss;
mod duplicate;
mod forgotten;
mod injected_twice;
mod not_lossless;
mod partial_turn;
mod pollution;
mod prompt_echo;
mod recall_missing;
mod recent_loss;
mod sliding_window;

pub const RULES: &[&super::Rule] = &[
    &recent_loss::RULE,
    &forgotten::RULE,
    &capture_loss::RULE,
    &not_lossless::RULE,
    &partial_turn::RULE,
    &duplicate::RULE,
    &prompt_echo::RULE,
    &injected_twice::RULE,
    &recall_missing::RULE,
    &pollution::RULE,
    &sliding_window::RULE,
];
