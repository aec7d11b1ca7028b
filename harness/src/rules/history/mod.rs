//! Rules about history that is lost, repeated or accumulated.

pub mod capture_loss;
pub mod duplicate;
pub mod forgotten;
pub mod hook_ignored;
pub mod injected_twice;
pub mod not_lossless;
pub mod partial_turn;
pub mod pollution;
pub mod prompt_echo;
pub mod recall_missing;
pub mod recent_loss;
pub mod sliding_window;
pub mod speaker_lost;
pub(super) mod twin_differs;

pub const RULES: &[&super::Rule] = &[
    &recent_loss::RULE,
    &forgotten::RULE,
    &capture_loss::RULE,
    &not_lossless::RULE,
    &partial_turn::RULE,
    &duplicate::RULE,
    &prompt_echo::RULE,
    &injected_twice::RULE,
    &speaker_lost::RULE,
    &twin_differs::RULE,
    &hook_ignored::RULE,
    &recall_missing::RULE,
    &pollution::RULE,
    &sliding_window::RULE,
];
